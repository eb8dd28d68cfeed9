"""--plan: what a run would take, and which claims it could decide."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import fill, indent

from listcount.plugin.run import Order, Run
from listcount.plugin.supplying import survey
from listcount.recipes.book import RECIPES
from listcount.recipes.corpora import obstacle
from listcount.recipes.sites import Site
from listcount.recipes.supply import Supplied, Supplier
from listcount.sources import hub
from listcount.sources.machine import GB, memory_needed

LACKING = "a model is lacking"
MOST_LAYERS = 128  # taken when a model's config cannot be read


def plan(run: Run, site: Site) -> Iterator[str]:
    suppliers, surveys = survey(run, site, verify=False)
    for name in run.wanted:
        if name in suppliers:
            yield from _model(suppliers[name], surveys[name])
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    for order in run.orders.values():
        if order.recipes:  # it has none if it is undefined for the model
            subjects[_need(run, order, surveys), order.case.id].append(order.case.subject)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (need, claim), its in subjects.items():
        groups[need, "" if need == LACKING else f" for {', '.join(its)}"].append(claim)
    for (need, whom), claims in sorted(groups.items()):
        yield f"Cannot be decided{whom} ({need}):" if need else f"Can be decided{whom}:"
        yield indent(fill(", ".join(claims), 116), "  ")
    yield "Nothing was run. A claim can still turn out inconclusive, or not applicable to a model."


def _model(supplier: Supplier, found: Supplied | None) -> Iterator[str]:
    model, weights = supplier.model, supplier.weights
    yield f"{supplier.name} ({model.source})"
    if found and not found.problem:
        yield "  Its evidence is stored: nothing to download, and 0 prompts to run."
        return
    if not model.endpoint:
        yield from _cost(supplier)
    prompts, further = _work(supplier, (weights and hub.layers(weights)) or MOST_LAYERS)
    yield f"  to run:   at most {prompts:,} prompts, and at most {further:,} reruns for interventions and controls"
    if supplier.old_shelves:
        yield "  Release 0.1 stored evidence of it. Only what that release may have got wrong is run again."
    if found:
        yield f"  It cannot be run here: {found.problem}"


def _cost(supplier: Supplier) -> Iterator[str]:
    """From the Hub or the folder; failing that, from the fixture."""
    model, weights = supplier.model, supplier.weights
    parameters = weights.parameters if weights else (model.billions or 0) * 1e9
    precision = model.precision or (supplier.site.precision if weights else "bf16")
    download = weights.download_bytes if weights else 2 * parameters
    gated = "; gated, so accept it and set HF_TOKEN" if model.gated or (weights and weights.gated) else ""
    yield f"  download: {download / GB:.1f} GB" if parameters else "  download: not known"
    yield (
        f"  memory:   {memory_needed(parameters, precision) / GB:.1f} GB in {precision}"
        if parameters
        else "  memory:   not known"
    )
    yield f"  licence:  {(weights and weights.licence) or 'not known here'}{gated}"


def _work(supplier: Supplier, layers: int) -> tuple[int, int]:
    """The prompts with no stored answer, and a bound on the work that depends on their answers."""
    study, missing = supplier.study, supplier.missing()
    shelf = supplier.shelf.under(study.settings, strict=True)
    prompts, further = set(), 0
    for recipe in map(RECIPES.__getitem__, missing):
        if recipe.most:
            known = shelf.manifests() and not {*recipe.needs} & {*missing}
            further += len(recipe.todo(shelf, study)) if known else recipe.most(study, layers)
        else:
            prompts |= {(recipe.way, one.text) for one in recipe.todo(shelf, study) if hasattr(one, "text")}
    return len(prompts), further


def _need(run: Run, order: Order, surveys: dict[str, Supplied | None]) -> str:
    """What stands between this run and a verdict."""
    for found in filter(None, map(surveys.get, order.case.models)):
        if found.closed and any(RECIPES[recipe].insides for recipe in order.recipes):
            return found.closed
        if {*order.recipes} - {*found.done}:
            return LACKING
    for name in order.corpora:
        if problem := obstacle(getattr(run.study.protocol.corpora, name), run.store, run.compute, run.stream_corpora):
            return problem.rstrip(".")
    size = run.thresholds.gates_of(order.case.id).size or 0
    return f"--size={size} or more is needed" if run.study.size < size else ""
