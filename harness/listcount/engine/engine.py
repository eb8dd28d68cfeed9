"""A loaded model, as experiments see it."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from listcount.architectures import ANATOMY, CAPABILITIES, Lacks, not_packed, rotary_type
from listcount.engine import hooked, lens
from listcount.engine.anatomy import Anatomy, Opaque, find_anatomy
from listcount.engine.capture import STREAMS, Stream
from listcount.engine.chat_format import SAMPLE, ChatFormat
from listcount.engine.check import Checks
from listcount.engine.decode import Decoder
from listcount.engine.memory import out_of_memory
from listcount.engine.plain import generate
from listcount.engine.reinitialize import reinitialize
from listcount.engine.runner import input_device
from listcount.engine.sequence import Sequence
from listcount.errors import one_line
from listcount.model import Model
from listcount.protocol.schema import Protocol

CHECKED = 64  # tokens of the sample, which a long system prompt would make slow to check


class Engine:
    """A Backend. It takes the packed path if it can, and else the hooked one, which gives the same more slowly."""

    anatomy: Anatomy  # unless it lacks residuals

    def __init__(self, network: Any, tokenizer: Any, model: Model, protocol: Protocol) -> None:
        self.network, self.model = network, model
        self.seed: int | None = None  # of its random weights, once the trained ones are gone
        self.chat_format = ChatFormat(tokenizer, model, protocol, network.generation_config.eos_token_id or [])
        first, *rest = self.chat_format.encode([SAMPLE])[0]
        self.sample = [first, *rest[-CHECKED:]]
        self.lacks: Lacks = {}
        self.failure: str | None = None
        self.fallback: str | None = None  # why it is not on the packed path
        self.reuse = self.pad = False  # whether the hooked path can rearrange the model's cache, and pad its rows
        try:
            self._examine()
        except Exception as error:
            if out_of_memory(error) or isinstance(error, FloatingPointError):
                raise
            if not isinstance(error, Opaque):
                self.failure = f"the search for its layers failed ({one_line(error)})"
            self.fallback = self.failure or str(error)
            self.lacks = dict.fromkeys(CAPABILITIES, self.fallback)

    def _examine(self) -> None:
        checks = Checks(self.network, self.sample)
        self.anatomy, self.decoder = checks.anatomy, Decoder(checks.anatomy)
        self.lacks = {"writes": self.anatomy.no_writes} if self.anatomy.no_writes else {}
        own_code = not type(self.network).__module__.startswith("transformers.models.")
        self.fallback = not_packed(self.network.config.to_dict(), own_code) or checks.packed()
        if self.fallback:
            checks.require_plain_inputs()
            self.reuse = not checks.reuse()
            self.pad = self.reuse and not checks.padding()

    @property
    def path(self) -> str:
        return "plain generate" if "residuals" in self.lacks else f"the {'hooked' if self.fallback else 'packed'} path"

    @property
    def device(self) -> str:
        """Such as "NVIDIA H100 + cpu"."""
        used = dict.fromkeys(weight.device for weight in self.network.parameters())
        return " + ".join(torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu" for device in used)

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        config, found = self.network.config, "residuals" not in self.lacks
        return self.chat_format.facts | {
            "architecture": config.model_type,
            "parameters": self.network.num_parameters(),
            "quantisation": getattr(self.network, "own_quantisation", None),
            "adapted": bool(getattr(self.network, "peft_config", None)),
            "rotary": rotary_type(config.to_dict()),
            "fallback": self.fallback,
            "lacks": self.lacks,
            "anatomy": 0 if self.failure else ANATOMY,
            "layers": len(self.anatomy.blocks) if found else 0,
            "post_norm": not self.lacks and self.anatomy.post_norm,
            "own_settings": self.network.own_settings,
            "device": self.device,
            "versions": {name: version(name) for name in ("torch", "transformers", "tokenizers")},
        }

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[Sequence]:
        """The greedy sequence for each prompt, in the order of finishing. `Sequence.index` names its prompt."""
        usual = self.chat_format
        chat_format = ChatFormat(usual.tokenizer, self.model, usual.protocol, list(usual.end_ids), plain, enumerating)
        sequences = chat_format.sequences(prompts)
        return generate(self.network, sequences) if self.fallback and not self.reuse else self.run(sequences)

    def answer_as_shipped(self, prompts: list[str]) -> Iterator[Sequence]:
        """The same under the checkpoint's own penalties, as `generate` applies them without sampling."""
        sequences, settings = self.chat_format.sequences(prompts), self.network.own_settings
        if self.fallback or settings.keys() != {"repetition_penalty"}:
            return generate(self.network, sequences, **settings)
        return self.run([replace(sequence, penalty=settings["repetition_penalty"]) for sequence in sequences])

    def capture(self, prompts: list[str]) -> Iterator[Sequence]:
        """Answer, keeping the residual at each answer position."""
        return self.run(self.chat_format.sequences(prompts), ("residual",))

    def run(self, sequences: list[Sequence], capture: tuple[Stream, ...] = ()) -> Iterator[Sequence]:
        """Decode each sequence under its own edit, keeping the captured streams at its answer position."""
        missed = []  # a total can turn out to be the answer only after its position has been passed
        for sequence in self._decode(sequences, capture) if sequences else ():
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

    def _decode(self, sequences: list[Sequence], capture: tuple[Stream, ...]) -> Iterator[Sequence]:
        if self.fallback:
            return hooked.decode(self.anatomy, sequences, self.reuse, self.pad, capture)
        return self.decoder.decode(sequences, capture)

    def look(self, contexts: list[list[int]], capture: tuple[Stream, ...] | None = None) -> Iterator[Sequence]:
        """Keep the captured streams at the last token of each context: by default, all that the model has."""
        capture = capture or (STREAMS[:1] if self.lacks else STREAMS)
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
        return lens.lens(self.anatomy, _taken(sequences)[:, 0, -1:], torch.tensor(tokens))[:, 0].tolist()

    def traces(self, sequences: list[Sequence], pairs: list[list[int]]) -> list[dict[str, list[float]]]:
        """By layer: the lens on a right and a wrong token, and how far each write moves the logits between them."""
        states, tokens = _taken(sequences), torch.tensor(pairs)
        chances, rows = lens.lens(self.anatomy, states[:, 0], tokens).mT, lens.unembeddings(self.network, tokens)
        shifts = lens.logit_shifts(self.anatomy, states[:, 1:], states[:, 0, -1], rows[:, 1] - rows[:, 0])
        found = torch.cat([chances, shifts], dim=1).tolist()
        return [dict(zip(("right", "wrong", *STREAMS[1:]), trace, strict=True)) for trace in found]

    def cosines(self, tokens: list[int]) -> NDArray[np.float32]:
        rows = torch.nn.functional.normalize(lens.unembeddings(self.network, torch.tensor(tokens)), dim=-1)
        return (rows @ rows.T).numpy()

    def reinitialize(self, seed: int) -> None:
        if seed != self.seed:
            reinitialize(self.network, seed)
            # A block's factors may be weights, and its modules may have been replaced.
            rows = torch.tensor([self.sample] * 2, device=input_device(self.network))
            self.anatomy = replace(find_anatomy(self.network, rows), slot_bytes=self.anatomy.slot_bytes)
            self.decoder = Decoder(self.anatomy)
        self.seed = seed


def _taken(sequences: list[Sequence]) -> torch.Tensor:
    """[sequence, stream, layer, hidden]. The sequences let go of their states."""
    states = torch.stack([sequence.states for sequence in sequences if sequence.states is not None])
    for sequence in sequences:
        sequence.states = None
    return states
