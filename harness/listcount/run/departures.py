"""How a model's run departs from the shipped set-up, and whether it may stand for a checkpoint of the paper."""

import math
import re
from collections.abc import Iterator

from listcount.model import Model
from listcount.paper import CHECKPOINTS
from listcount.run.status import ModelStatus
from listcount.store import migration
from listcount.store.records import Manifest, Served

SIZE_TOLERANCE = 0.05
_SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


def with_departures(name: str, model: Model, status: ModelStatus) -> ModelStatus:
    made = [manifest for manifest in status.manifests if not manifest.synthetic]
    cautions = [caution for manifest in made for caution in _of_any_model(name, model, manifest)]
    mismatch = None
    if name in CHECKPOINTS:
        mismatch = next(filter(None, (_mismatch(name, manifest) for manifest in made)), None)
        if mismatch:
            cautions.append(f"{name} is not the paper's checkpoint, so its rows are extensions: {mismatch}.")
        else:
            cautions += [caution for manifest in made for caution in _of_a_paper_model(name, manifest)]
    cautions = list(dict.fromkeys(status.cautions + cautions))
    return status.model_copy(update={"cautions": cautions, "stand_in": bool(mismatch)})


def _of_any_model(name: str, model: Model, made: Manifest) -> Iterator[str]:
    if made.served:
        refused = f" It refused {', '.join(made.served.refused)}." * bool(made.served.refused)
        yield (
            f"The weights of {name} were not verified: the answers come from a server. Whether it obeyed the request "
            f"for greedy decoding with no penalty is not known, nor what template and date it used.{refused}"
        )
    if migration.is_old(made):
        flaw = migration.flaw(made) or "could misread a reply"
        yield f"The evidence of {name} is from release 0.1, which {flaw}. A run that can compute redoes what it must."
    if model.prompting:
        unknown = " Whether its server applied that is not known." * bool(made.served)
        yield f"{name} was prompted with {model.prompting}.{unknown}"
    if made.plain_prompt and model.chat:
        yield f"{name} has no chat template, so it got the plain prompt of a base model."
    if name not in CHECKPOINTS and (made.prequantised or model.precision):
        yield f"{name} ran in {made.variant.precision}{', as it was saved' * made.prequantised}."


def _of_a_paper_model(name: str, made: Manifest) -> Iterator[str]:
    paper = CHECKPOINTS[name]
    if not made.served and made.variant.precision != paper.precision:
        yield f"{name} ran in {made.variant.precision}, where the paper's is taken to be {paper.precision}."
    if not made.served and (made.source, made.revision) != (paper.source, "main"):
        yield f"{name} came from {made.source} at {made.revision}: only its architecture and size were checked."


def _mismatch(name: str, made: Manifest) -> str | None:
    paper = CHECKPOINTS[name]
    architecture, layers = paper.architecture, paper.layers
    parameters = made.served.parameters if made.served else made.parameters
    if parameters and not math.isclose(parameters / 1e9, paper.billions, rel_tol=SIZE_TOLERANCE):
        return f"it has {parameters / 1e9:.3g} billion parameters, not {paper.billions}"
    if made.variant.template_args or made.variant.system is not None:
        return "it is prompted in another way"
    if made.served:
        return _served_mismatch(name, made.served)
    if made.architecture != architecture or made.layers not in (0, layers):
        return f"it is a {made.architecture} of {made.layers or 'some'} layers, not a {architecture} of {layers}"
    if made.adapted:
        return "it has an adapter"
    if (other := _paper_checkpoint_in(made.source.rpartition("/")[2])) not in (None, name):
        return f"it is {other}"
    return None if made.variant.chat == paper.chat else "it is prompted in another way"


def _served_mismatch(name: str, served: Served) -> str | None:
    """A server may echo the name that it was asked for, so each name that it gives must fit."""
    names, ours = [served.name, *served.listed], _sizes(CHECKPOINTS[name].source)
    for given in names:
        if _paper_checkpoint_in(given) not in (None, name) or (_sizes(given) and not _sizes(given) & ours):
            return f"its server calls it {given}"
    lists_another = served.listed and not any(map(_paper_checkpoint_in, served.listed))
    if not served.parameters and (lists_another or not any(map(_paper_checkpoint_in, names))):
        return f"its server gives no size, and calls it {' or '.join(dict.fromkeys(filter(None, names))) or 'nothing'}"
    return None


def _sizes(name: str) -> set[str]:
    """Such as "32b"."""
    return {f"{number}{unit}".lower() for number, unit in _SIZE.findall(name.replace("_", "-"))}


def _paper_checkpoint_in(name: str) -> str | None:
    """The one whose name is part of this one. A base model's is part of its tuned model's, so the longest wins."""

    def plain(text: str) -> str:
        return re.sub("[^a-z0-9]", "", text.lower())

    own = {fixture: plain(CHECKPOINTS[fixture].source.rpartition("/")[2]) for fixture in CHECKPOINTS}
    return max((fixture for fixture in own if own[fixture] in plain(name)), key=lambda it: len(own[it]), default=None)
