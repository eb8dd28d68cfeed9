"""A model's sizes, for working out its memory and time before it is loaded."""

from dataclasses import dataclass

from listcount.architectures import Config, depth, text_config


@dataclass(frozen=True)
class Shape:
    parameters: float
    layers: int
    embedding: float  # the weights of one embedding table
    cached: float  # the keys and values of one token, in all layers
    active: float = 1  # the share of its weights that one token meets: less than all, among experts

    @classmethod
    def of(cls, parameters: float, config: Config) -> "Shape":
        """What its config does not say is taken to be as in the paper's checkpoints."""
        text = text_config(config)

        def number(default: float, *names: str) -> float:
            return next((found for name in names if isinstance(found := text.get(name), int) and found > 0), default)

        layers, hidden = depth(config) or 64, number((parameters / 64 / 20) ** 0.5, "hidden_size", "n_embd", "d_model")
        heads = number(hidden / 128, "num_attention_heads", "n_head")
        keys = number(min(heads, 8), "num_key_value_heads") * number(hidden / heads, "head_dim")
        chosen = number(1, "num_experts_per_tok") / number(1, "num_experts", "num_local_experts", "n_routed_experts")
        embedding = min(number(150_000, "vocab_size") * hidden, parameters / 2)
        return cls(parameters, layers, embedding, 2 * layers * keys, min(max(chosen, 0.1), 1))

    @property
    def in_flight(self) -> float:
        """The most weights that streaming holds: a block with the one after it, or with an embedding table."""
        block = max(self.parameters - 2 * self.embedding, 0) / self.layers
        return block + max(block, self.embedding)
