"""From model fixtures and the words of --models to Models."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from listcount.backends.checkpoints import GGUF, Source, matching, serve_gguf
from listcount.declare import model_fixtures_in
from listcount.errors import InputError, suggest
from listcount.model import Model
from listcount.paper import PANELS
from listcount.paths import FIXTURES, import_file
from listcount.run.catalog import StoredModel

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def shipped_models() -> dict[str, Model]:
    return {
        name: described(name, fixture)
        for name, fixture in model_fixtures_in(import_file(FIXTURES / "models.py")).items()
    }


def described(name: str, fixture: Callable[..., object]) -> Model:
    """The Model that a fixture gives, with its folders as absolute paths."""
    try:
        model = fixture()
    except (InputError, TypeError) as error:
        raise InputError(f"The model fixture {name} is wrong: {error}") from None
    if not isinstance(model, Model):
        raise InputError(f"The model fixture {name} must return a Model.")
    if model.endpoint:
        return model
    source = Source.named(located(model.source))
    if "main" not in (source.revision, model.revision) and source.revision != model.revision:
        raise InputError(f"The model fixture {name} names two revisions: {source.revision} and {model.revision}.")
    return replace(
        model,
        source=source.name,
        revision=model.revision if source.revision == "main" else source.revision,
        tokenizer=model.tokenizer and located(model.tokenizer),
        adapter=model.adapter and located(model.adapter),
    )


def located(source: str) -> str:
    """A folder as an absolute path, even if it is gone; a Hub id as it is."""
    path = Path(source).expanduser()
    return str(path.resolve()) if path.exists() or source.startswith((".", "~")) else source


@dataclass
class Chooser:
    """Adds each Hub id, folder or stored model that is named to `models`."""

    models: dict[str, Model]
    stored: dict[str, StoredModel]
    compute: bool

    def choose(self, words: list[str], endpoint: str | None) -> list[str]:
        if endpoint is None:
            chosen = [name for word in words for name in self._names(word, "--models")]
        else:
            chosen = [self._served(words, endpoint)]
        for name in chosen:
            self._name_partners(name)
        return list(dict.fromkeys(chosen))

    def _names(self, word: str, where: str) -> list[str]:
        known = PANELS | {name.lower(): [name] for name in self.models}
        if word.lower() in known:
            return known[word.lower()]
        source, sources = located(word), {model.manifest.source for model in self.stored.values()}
        source = gone if (gone := str(Path(source).resolve())) in sources else source  # a folder that has been deleted
        for name, model in self.models.items():
            same = source == model.source or (HUB_ID.fullmatch(source) and source.lower() == model.source.lower())
            if same and not (model.endpoint or model.adapter or model.prompting):
                return [name]
        name = word.rstrip("/")
        # A store may be anyone's, so the code and the server that it names are never trusted in a run that computes.
        if name in self.stored and not self.compute and not Path(source).is_dir():
            self.models[name] = self.stored[name].model
        elif matching([word], GGUF) and not Path(source).is_dir() and (Path(source).is_file() or word.count("/") != 1):
            raise InputError(f"{where}: {serve_gguf(source, '-m')}")
        elif (pinned := Source.named(source)).name != source:
            self.models[name] = Model(pinned.name, revision=pinned.revision)
        elif Path(source).is_dir() or HUB_ID.fullmatch(source) or source in sources:
            self.models[name] = Model(source)
        else:
            advice = "" if "/" in word else f" {suggest(word, known)}"
            advice = " Its stored evidence can be judged with --no-compute." if name in self.stored else advice
            raise InputError(
                f"{where}: {word} is not a model fixture, a panel, a folder or a Hub id (owner/name).{advice}"
            )
        return [name]

    def _served(self, words: list[str], endpoint: str) -> str:
        """Points one model at a server. A word that names no fixture is the model's name there."""
        if len(words) != 1 or words[0].lower() in PANELS:
            raise InputError(
                "--endpoint serves one model: name it with --models, as a fixture or as the server calls it."
            )
        [word], models = words, self.models
        known = {model.source.lower(): name for name, model in models.items()} | {name.lower(): name for name in models}
        name = known.get(word.lower(), word)
        source = models[name].source if word.lower() == name.lower() and name in models else word
        models[name] = replace(models.get(name, Model(word)), source=source, endpoint=endpoint)
        return name

    def _name_partners(self, name: str) -> None:
        """Gives each of a model's earlier checkpoints the name that it has in `models`."""
        names: dict[str, Any] = {}
        for stage, word in self.models[name].partners.items():
            found = self._names(word, f"{stage}= of {name}")
            if len(found) > 1 or found == [name]:
                raise InputError(f"{stage}= of {name} must name one other model, not {word}.")
            names[stage] = found[0]
            if stage == "base":  # even if it ships a chat template, as Qwen's do
                self.models[found[0]] = replace(self.models[found[0]], chat=False)
        self.models[name] = replace(self.models[name], **names)
