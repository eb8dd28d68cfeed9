"""Between text and tokens: rendering a prompt, and decoding a reply."""

import re
from dataclasses import replace
from typing import Any

from jinja2 import TemplateError

from listcount.engine import compat
from listcount.engine.sequence import Sequence
from listcount.errors import Unavailable, one_line, suggest
from listcount.model import Model
from listcount.protocol.parsing import MARKER, MAX_DIGITS, Reader, opening_marker
from listcount.protocol.schema import Protocol

# Checks a model at load, and fingerprints the tokenizer in the store: a change orphans stored evidence.
SAMPLE = "How many items are there? Items: [apple Löffel 苹果 qzkvwjx 11]"


class ChatFormat:
    """A tokenizer, with the way in which its model is prompted and stopped."""

    def __init__(
        self,
        tokenizer: Any,
        model: Model,
        protocol: Protocol,
        end_ids: list[int],
        plain: bool = False,
        enumerating: bool = False,
    ) -> None:
        self.tokenizer, self.protocol, self.decoding = tokenizer, protocol, protocol.decoding
        self.budgets, self.least_budget = protocol.budgets, "counting_budget" if enumerating else "budget"
        self.model = model
        self.chat = model.chat and not plain and tokenizer.chat_template is not None
        if model.prompting and not plain:
            self._check_prompting()
        opening = opening_marker(self.render([""])[0]) if self.chat else ""
        self.reader = Reader.of(
            not plain and model.reasoning, opening, protocol.enumeration.marker if enumerating else None
        )
        special = {id_: str(token) for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
        self.end_ids = {*end_ids, tokenizer.eos_token_id} - {None}
        self.turn_ends = self.end_ids | self._template_ends(special)
        # Special tokens stay in the text, where the reader must be able to tell them from words.
        markers = "".join(marker for pair in self.reader.markers for marker in pair)
        self.disguised = [name for name in special.values() if not MARKER.fullmatch(name) and name not in markers]

    def _check_prompting(self) -> None:
        """A template passes in silence over what it does not know, and the model would be asked in another way."""
        model = self.model
        if not self.chat:
            raise Unavailable(f"it has no chat template to take {model.prompting}. Give its fixture tokenizer=.")
        template = self.tokenizer.get_chat_template()
        for name in model.template_args or {}:
            if name not in (words := re.findall(r"\w+", template)):
                raise Unavailable(f"its chat template has no argument {name}. {suggest(name, words)}".strip())
        try:
            self.render(["?"])
            rival = replace(model, system=model.system and f"Other. {model.system}").messages("?")
            unheard = model.system and self._templated([rival], True) == self.render(["?"])
        except (TemplateError, TypeError) as error:
            raise Unavailable(f"its chat template refuses {model.prompting}: {one_line(error)}") from None
        if unheard:
            raise Unavailable("its chat template leaves out a system prompt, so system= would do nothing.")

    def _template_ends(self, special: dict[int, str]) -> set[int]:
        """The token that the template puts after a reply, which a checkpoint's settings may not list."""
        exchange = [*self.model.messages("?"), {"role": "assistant", "content": "REPLY"}]
        try:
            after = self._templated([exchange], False)[0].partition("REPLY")[2] if self.chat else ""
        except TemplateError:  # it takes no replies
            return set()
        return {id_ for id_, name in special.items() if name.strip() and after.lstrip().startswith(name)}

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        return {
            "plain_prompt": not self.chat,
            "reads_date": self.chat and "strftime_now" in str(self.tokenizer.chat_template),
            "sample_text": self.render([SAMPLE])[0],
            "sample_tokens": self.encode([SAMPLE])[0],
        }

    @property
    def usual_budget(self) -> int:
        """How long a reply is likely to get at most."""
        reasons = self.reader.read("", "going").reasoned
        return max(self.budgets[self.least_budget], self.budgets["reasoning_budget"] * reasons)

    def render(self, prompts: list[str]) -> list[str]:
        if not self.chat:
            return [prompt + self.decoding.plain_suffix for prompt in prompts]
        return self._templated([self.model.messages(prompt) for prompt in prompts], True)

    def _templated(self, chats: list[list[dict[str, str]]], open_reply: bool) -> list[str]:
        options = {**(self.model.template_args or {}), "tokenize": False, "add_generation_prompt": open_reply}
        with compat.today_is(self.decoding.date):
            return list(self.tokenizer.apply_chat_template(chats, **options))

    def encode(self, prompts: list[str]) -> list[list[int]]:
        # A chat template writes its own BOS.
        return list(self.tokenizer(self.render(prompts), add_special_tokens=not self.chat)["input_ids"])

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[int]) -> str:
        text = str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
        for name in self.disguised:
            text = text.replace(name, f"<|token_{re.sub(r'[<>◁▷ ]', '', name).strip()[:40]}|>")
        return text

    def spell(self, number: int, like: list[int] | None = None) -> list[int]:
        """The tokens of a number, with any space that the last of `like` puts before its first digit."""
        piece = self.decode(like)[len(self.decode(like[:-1])) :] if like else ""
        lead = re.split(r"\d", piece)[0]
        # After an anchor, as some tokenizers treat the start of a text specially.
        anchor, whole = (self.tokenizer.encode(text, add_special_tokens=False) for text in ("x", f"x{lead}{number}"))
        return list(whole[len(anchor) :])

    def last_digit(self, record: dict[str, Any]) -> int:
        """Which of a stored reply's tokens holds its answer's last digit."""
        tokens, first = record["tokens"], record["answer_at"]

        def digits(end: int) -> int:
            found = re.search(r"\d+", self.decode(tokens[first : end + 1]))
            return len(found[0]) if found else 0

        return max(range(first, min(first + MAX_DIGITS, len(tokens))), key=digits)

    def sequences(self, prompts: list[str]) -> list[Sequence]:
        encoded = enumerate(self.encode(prompts))
        return [Sequence(self, index, tokens, expected=self._enumerated(prompts[index])) for index, tokens in encoded]

    def _enumerated(self, prompt: str) -> list[int]:
        """How a model that is asked to enumerate would, most likely. It only ever serves as a draft."""
        items = re.findall(r"\[([^][]*)\]", prompt)[-1:] if self.least_budget == "counting_budget" else []
        lines = "".join(f"{at}. {item}\n" for at, item in enumerate("".join(items).split(), 1))
        return list(self.tokenizer.encode(lines, add_special_tokens=False)) if lines else []

    def resumed(self, contexts: list[list[int]]) -> list[Sequence]:
        """Turns that go on from an answer position, so past any reasoning."""
        return [Sequence(self, index, tokens, resumed=True) for index, tokens in enumerate(contexts)]
