"""Getting all the evidence that the collected claims need, before any is judged."""

from collections import defaultdict
from collections.abc import Callable

from listcount.fixtures.models import PAPER
from listcount.plugin.departures import with_departures
from listcount.plugin.run import Run, Supplies
from listcount.recipes.computing import Computing
from listcount.recipes.corpora import Counted, counted
from listcount.recipes.sites import Local, Site
from listcount.recipes.supply import Reach, Supplied, Supplier


def survey(run: Run, site: Site, verify: bool = True) -> tuple[dict[str, Supplier], dict[str, Supplied | None]]:
    """Every model is checked before any is run, so that a problem does not wait for hours to be told."""
    needs: dict[str, set[str]] = defaultdict(set, {} if run.named else {name: set() for name in PAPER})
    for order in run.orders.values():
        for name in order.case.models:
            needs[name].update(order.recipes)
    suppliers, surveys, promised, here = {}, {}, 0, Local()
    for name in sorted(needs, key=list(dict.fromkeys([*run.wanted, *needs])).index):
        settings = name, run.models[name], reach(run, name), needs[name], run.store, run.study
        one = Supplier(*settings, site)
        if one.model.endpoint:
            from listcount.recipes.served import ServedSupplier  # few runs need its HTTP client

            one = ServedSupplier(*settings, here)
        suppliers[name], surveys[name] = one, one.survey(promised, verify)
        promised += 0 if surveys[name] or run.delete_weights else one.download_bytes
    return suppliers, surveys


def supply(run: Run, site: Site, say: Callable[[str], None]) -> Supplies:
    suppliers, surveys = survey(run, site)
    if None in surveys.values():
        say("")
        for name, found in surveys.items():
            if found and found.problem and name in run.wanted:
                say(f"{name} will not be run: {found.problem}")
    corpora: dict[str, Counted] = {}
    for order in run.orders.values():
        for name in {*order.corpora} - corpora.keys():
            corpus = getattr(run.study.protocol.corpora, name)
            corpora[name] = counted(corpus, run.store, run.compute, run.stream_corpora)
    computed = Computing(run.delete_weights).run([suppliers[name] for name, found in surveys.items() if not found])
    models = {name: with_departures(name, run.models[name], found or computed[name]) for name, found in surveys.items()}
    for supplied in models.values():
        analyse(run, supplied)
    return Supplies(models=models, corpora=corpora)


def reach(run: Run, name: str) -> Reach:
    if not run.compute or name not in run.wanted:
        return "store"
    return "disk" if name in PAPER and not run.named else "hub"


def analyse(run: Run, supplied: Supplied) -> None:
    """Read each kind of evidence here first, so that a slow analysis is cached before any worker wants it."""
    for recipe in list(supplied.done):
        try:
            run.evidence_of(supplied)[recipe]
        except Exception as error:
            supplied.done.remove(recipe)
            supplied.problem, supplied.crashed = f"reading {recipe} failed: {error!r:.240}", True
