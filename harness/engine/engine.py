"""A loaded model, as recipes see it."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from listcount.architectures import not_covered
from listcount.engine import lens
from listcount.engine.check import check_fast_path
from listcount.engine.decode import Decoder
from listcount.engine.forget import forget
from listcount.engine.plain import generate
from listcount.engine.sites import STREAMS, Stream, has_post_norm
from listcount.engine.turn import SAMPLE, Codec, Turn
from listcount.model import Model
from listcount.prompts.protocol import Protocol


class Engine:
    """All but the two ways to answer need the fast path."""

    def __init__(self, network: Any, tokenizer: Any, model: Model, protocol: Protocol) -> None:
        self.network, self.model = network, model
        self.codec = Codec(tokenizer, model, protocol, network.generation_config.eos_token_id or [])
        self.sample = self.codec.encode([SAMPLE])[0]
        self.rotary = str(getattr(getattr(network.base_model, "rotary_emb", None), "rope_type", "default"))
        own_code = not type(network).__module__.startswith("transformers.models.")
        self.not_covered = not_covered(network.config.model_type, self.rotary, own_code)
        self.failure = None if self.not_covered else check_fast_path(network, self.sample)
        self.fallback = self.not_covered or self.failure  # why plain `generate` gives the answers

    @property
    def device(self) -> str:
        """Such as "NVIDIA H100 + cpu"."""
        used = dict.fromkeys(weight.device for weight in self.network.parameters())
        return " + ".join(torch.cuda.get_device_name(one) if one.type == "cuda" else "cpu" for one in used)

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        config = self.network.config
        return self.codec.facts | {
            "architecture": config.model_type,
            "parameters": self.network.num_parameters(),
            "quantisation": getattr(self.network, "own_quantisation", None),
            "adapted": bool(getattr(self.network, "peft_config", None)),
            "rotary": self.rotary,
            "fallback": self.not_covered,
            "layers": getattr(config, "num_hidden_layers", 0),
            "post_norm": not self.not_covered and has_post_norm(self.network.model.layers[0]),
            "own_settings": self.network.own_settings,
            "device": self.device,
            "versions": {name: version(name) for name in ("torch", "transformers", "tokenizers")},
        }

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[Turn]:
        """The greedy turn for each prompt, in the order of finishing. `Turn.index` names its prompt."""
        usual = self.codec
        codec = Codec(usual.tokenizer, self.model, usual.protocol, list(usual.end_ids), plain, enumerating)
        return generate(self.network, codec.turns(prompts)) if self.fallback else self.run(codec.turns(prompts))

    def answer_as_shipped(self, prompts: list[str]) -> Iterator[Turn]:
        """The same under the checkpoint's own penalties, as `generate` applies them without sampling."""
        return generate(self.network, self.codec.turns(prompts), **self.network.own_settings)

    def run(self, turns: list[Turn], watch: tuple[Stream, ...] = ()) -> Iterator[Turn]:
        """Decode each turn under its own edit, keeping the watched streams at its answer position."""
        missed = []  # a total can turn out to be the answer only after its position has been passed
        for turn in Decoder(self.network, turns, watch=watch) if turns else ():
            if watch and turn.states is None and turn.position is not None:
                missed.append(turn)
            else:
                yield turn
        for again in (
            self.look([turn.prompt + turn.tokens[: turn.position] for turn in missed], watch) if missed else ()
        ):
            missed[again.index].states = again.states
            yield missed[again.index]

    def look(self, contexts: list[list[int]], watch: tuple[Stream, ...] = STREAMS) -> Iterator[Turn]:
        """Keep the watched streams at the last token of each context."""
        return self.run([Turn(self.codec, at, tokens, one_token=True) for at, tokens in enumerate(contexts)], watch)

    def residuals(self, turn: Turn) -> NDArray[Any]:
        """[layer, hidden]. numpy has no bf16, so that comes as its bits, in uint16."""
        assert turn.states is not None
        kept = turn.states[0]
        return (kept.view(torch.uint16) if kept.dtype == torch.bfloat16 else kept).numpy()

    def chances(self, turns: list[Turn], tokens: list[list[int]]) -> list[list[float]]:
        """The model's probability for some tokens of each turn, where it was watched."""
        return lens.lens(self.network, _taken(turns)[:, 0, -1:], torch.tensor(tokens))[:, 0].tolist()

    def traces(self, turns: list[Turn], pairs: list[list[int]]) -> list[dict[str, list[float]]]:
        """By layer: the lens on a right and a wrong token, and how far each write moves the logits between them."""
        states, tokens = _taken(turns), torch.tensor(pairs)
        chances, rows = lens.lens(self.network, states[:, 0], tokens).mT, lens.unembeddings(self.network, tokens)
        shifts = lens.logit_shifts(self.network, states[:, 1:], states[:, 0, -1], rows[:, 1] - rows[:, 0])
        found = torch.cat([chances, shifts], dim=1).tolist()
        return [dict(zip(("right", "wrong", *STREAMS[1:]), one, strict=True)) for one in found]

    def cosines(self, tokens: list[int]) -> NDArray[np.float32]:
        rows = torch.nn.functional.normalize(lens.unembeddings(self.network, torch.tensor(tokens)), dim=-1)
        return (rows @ rows.T).numpy()

    def forget(self, seed: int) -> None:
        forget(self.network, seed)


def _taken(turns: list[Turn]) -> torch.Tensor:
    """[turn, stream, layer, hidden]. The turns let go of their states."""
    states = torch.stack([turn.states for turn in turns if turn.states is not None])
    for turn in turns:
        turn.states = None
    return states
