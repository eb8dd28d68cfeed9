"""How a model's run departs from the shipped set-up."""

from collections.abc import Iterator

from listcount.judging.stand_ins import mismatch
from listcount.model import Model
from listcount.paper import CHECKPOINTS
from listcount.run.status import ModelStatus
from listcount.store import migration
from listcount.store.records import Manifest


def with_departures(name: str, model: Model, status: ModelStatus) -> ModelStatus:
    made = [manifest for manifest in status.manifests if not manifest.synthetic]
    cautions = [caution for manifest in made for caution in _of_any_model(name, model, manifest)]
    if why := mismatch(name, made):
        cautions.append(f"{name} is not the paper's checkpoint, so its rows are extensions: {why}.")
    elif name in CHECKPOINTS:
        cautions += [caution for manifest in made for caution in _of_a_paper_model(name, manifest)]
    cautions = list(dict.fromkeys(status.cautions + cautions))
    return status.model_copy(update={"cautions": cautions, "stand_in": bool(why)})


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
