"""From fixtures and the words of --models to Models."""

import inspect
import re
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from listcount.errors import InputError, suggest
from listcount.fixtures import models as shipped
from listcount.model import Model

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def model_fixtures(config: pytest.Config) -> dict[str, Model]:
    """Every @model_fixture of every plugin. A user's replaces a shipped one of the same name."""
    plugins = [plugin for _, plugin in config.pluginmanager.list_name_plugin() if isinstance(plugin, ModuleType)]
    models = {}
    for plugin in sorted(plugins, key=lambda plugin: plugin is not shipped):
        for name, fixture in vars(plugin).items():
            if function := inspect.getattr_static(fixture, "listcount_model", None):
                try:
                    model = function()
                except (InputError, TypeError) as error:
                    raise InputError(f"The model fixture {name} is wrong: {error}") from None
                if not isinstance(model, Model):
                    raise InputError(f"The model fixture {name} must return a Model.")
                places: dict[str, Any] = {
                    "source": located(model.source),
                    "tokenizer": model.tokenizer and located(model.tokenizer),
                }
                models[name] = model if model.endpoint else replace(model, **places)
    return models


def located(source: str) -> str:
    """A folder as an absolute path, even if it is gone; a Hub id as it is."""
    path = Path(source).expanduser()
    return str(path.resolve()) if path.is_dir() or source.startswith((".", "~")) else source


def choose(word: str, models: dict[str, Model], stored: set[str], where: str) -> list[str]:
    """The names that one word stands for. A new Hub id or folder is added to `models`."""
    known = shipped.PANELS | {name.lower(): [name] for name in models}
    if word.lower() in known:
        return known[word.lower()]
    source = located(word)
    source = gone if (gone := str(Path(source).resolve())) in stored else source  # a folder that has been deleted
    for name, model in models.items():
        same = source == model.source or (HUB_ID.fullmatch(source) and source.lower() == model.source.lower())
        if same and not model.endpoint:
            return [name]
    if not (Path(source).is_dir() or HUB_ID.fullmatch(source) or source in stored):
        advice = "" if "/" in word else f" {suggest(word, known)}"
        raise InputError(f"{where}: {word} is not a model fixture, a panel, a folder or a Hub id (owner/name).{advice}")
    name = word.rstrip("/")
    models[name] = Model(source)
    return [name]


def serve(words: list[str], endpoint: str, models: dict[str, Model]) -> str:
    """Points one model at a server. A word that names no fixture is the model's name there."""
    if len(words) != 1 or words[0].lower() in shipped.PANELS:
        raise InputError("--endpoint serves one model: name it with --models, as a fixture or as the server calls it.")
    [word] = words
    known = {model.source.lower(): name for name, model in models.items()} | {name.lower(): name for name in models}
    name = known.get(word.lower(), word)
    source = models[name].source if word.lower() == name.lower() and name in models else word
    models[name] = replace(models.get(name, Model(word)), source=source, endpoint=endpoint)
    return name


def with_partners(name: str, models: dict[str, Model], stored: set[str]) -> Model:
    """The model, with each of its earlier checkpoints under the name that it has in `models`."""
    names: dict[str, Any] = {}
    for stage, word in models[name].partners.items():
        found = choose(word, models, stored, f"{stage}= of {name}")
        if len(found) > 1 or found == [name]:
            raise InputError(f"{stage}= of {name} must name one other model, not {word}.")
        names[stage] = found[0]
        if stage == "base":  # even if it ships a chat template, as Qwen's do
            models[found[0]] = replace(models[found[0]], chat=False)
    return replace(models[name], **names)
