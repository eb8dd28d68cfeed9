"""Whether a model with the name of a paper checkpoint may stand for it."""

import math
import re

from listcount.paper import CHECKPOINTS
from listcount.store.records import Manifest, Served

SIZE_TOLERANCE = 0.05
_SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


def mismatch(name: str, manifests: list[Manifest]) -> str | None:
    """Why it may not, so that its rows are extensions."""
    real = [made for made in manifests if name in CHECKPOINTS and not made.synthetic]
    return next(filter(None, (_mismatch(name, made) for made in real)), None)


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
