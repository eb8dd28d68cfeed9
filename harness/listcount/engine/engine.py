"""A loaded model, as experiments see it."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from listcount.architectures import CAPABILITIES, Lacks, not_covered
from listcount.engine import lens
from listcount.engine.capture import STREAMS, Stream, has_post_norm
from listcount.engine.chat_format import SAMPLE, ChatFormat
from listcount.engine.check import check_fast_path
from listcount.engine.decode import Decoder
from listcount.engine.plain import generate
from listcount.engine.reinitialize import reinitialize
from listcount.engine.sequence import Sequence
from listcount.model import Model
from listcount.protocol.schema import Protocol


class Engine:
    """A Backend. All but its two ways to answer need the fast path."""

    def __init__(self, network: Any, tokenizer: Any, model: Model, protocol: Protocol) -> None:
        self.network, self.model = network, model
        self.seed: int | None = None  # of its random weights, once the trained ones are gone
        self.chat_format = ChatFormat(tokenizer, model, protocol, network.generation_config.eos_token_id or [])
        self.sample = self.chat_format.encode([SAMPLE])[0]
        self.rotary = str(getattr(getattr(network.base_model, "rotary_emb", None), "rope_type", "default"))
        own_code = not type(network).__module__.startswith("transformers.models.")
        self.not_covered = not_covered(network.config.model_type, self.rotary, own_code)
        self.failure = None if self.not_covered else check_fast_path(network, self.sample)
        self.no_internals = self.not_covered or self.failure  # why plain `generate` gives the answers

    @property
    def lacks(self) -> Lacks:
        return dict.fromkeys(CAPABILITIES, self.no_internals) if self.no_internals else {}

    @property
    def device(self) -> str:
        """Such as "NVIDIA H100 + cpu"."""
        used = dict.fromkeys(weight.device for weight in self.network.parameters())
        return " + ".join(torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu" for device in used)

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        config = self.network.config
        return self.chat_format.facts | {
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

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[Sequence]:
        """The greedy sequence for each prompt, in the order of finishing. `Sequence.index` names its prompt."""
        usual = self.chat_format
        chat_format = ChatFormat(usual.tokenizer, self.model, usual.protocol, list(usual.end_ids), plain, enumerating)
        return (
            generate(self.network, chat_format.sequences(prompts))
            if self.no_internals
            else self.run(chat_format.sequences(prompts))
        )

    def answer_as_shipped(self, prompts: list[str]) -> Iterator[Sequence]:
        """The same under the checkpoint's own penalties, as `generate` applies them without sampling."""
        return generate(self.network, self.chat_format.sequences(prompts), **self.network.own_settings)

    def capture(self, prompts: list[str]) -> Iterator[Sequence]:
        """Answer, keeping the residual at each answer position."""
        return self.run(self.chat_format.sequences(prompts), ("residual",))

    def run(self, sequences: list[Sequence], capture: tuple[Stream, ...] = ()) -> Iterator[Sequence]:
        """Decode each sequence under its own edit, keeping the captured streams at its answer position."""
        missed = []  # a total can turn out to be the answer only after its position has been passed
        for sequence in Decoder(self.network, sequences, capture=capture) if sequences else ():
            if capture and sequence.states is None and sequence.position is not None:
                missed.append(sequence)
            else:
                yield sequence
        for again in (
            self.look([sequence.prompt + sequence.tokens[: sequence.position] for sequence in missed], capture)
            if missed
            else ()
        ):
            missed[again.index].states = again.states
            yield missed[again.index]

    def look(self, contexts: list[list[int]], capture: tuple[Stream, ...] = STREAMS) -> Iterator[Sequence]:
        """Keep the captured streams at the last token of each context."""
        return self.run(
            [Sequence(self.chat_format, at, tokens, one_token=True) for at, tokens in enumerate(contexts)], capture
        )

    def residuals(self, sequence: Sequence) -> NDArray[Any]:
        """[layer, hidden]. numpy has no bf16, so that comes as its bits, in uint16."""
        assert sequence.states is not None
        kept = sequence.states[0]
        return (kept.view(torch.uint16) if kept.dtype == torch.bfloat16 else kept).numpy()

    def chances(self, sequences: list[Sequence], tokens: list[list[int]]) -> list[list[float]]:
        """The model's probability for some tokens of each sequence, where it was captured."""
        return lens.lens(self.network, _taken(sequences)[:, 0, -1:], torch.tensor(tokens))[:, 0].tolist()

    def traces(self, sequences: list[Sequence], pairs: list[list[int]]) -> list[dict[str, list[float]]]:
        """By layer: the lens on a right and a wrong token, and how far each write moves the logits between them."""
        states, tokens = _taken(sequences), torch.tensor(pairs)
        chances, rows = lens.lens(self.network, states[:, 0], tokens).mT, lens.unembeddings(self.network, tokens)
        shifts = lens.logit_shifts(self.network, states[:, 1:], states[:, 0, -1], rows[:, 1] - rows[:, 0])
        found = torch.cat([chances, shifts], dim=1).tolist()
        return [dict(zip(("right", "wrong", *STREAMS[1:]), trace, strict=True)) for trace in found]

    def cosines(self, tokens: list[int]) -> NDArray[np.float32]:
        rows = torch.nn.functional.normalize(lens.unembeddings(self.network, torch.tensor(tokens)), dim=-1)
        return (rows @ rows.T).numpy()

    def reinitialize(self, seed: int) -> None:
        if seed != self.seed:
            reinitialize(self.network, seed)
        self.seed = seed


def _taken(sequences: list[Sequence]) -> torch.Tensor:
    """[sequence, stream, layer, hidden]. The sequences let go of their states."""
    states = torch.stack([sequence.states for sequence in sequences if sequence.states is not None])
    for sequence in sequences:
        sequence.states = None
    return states
