"""Which models a claim applies to in this run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from listcount.fixtures import CLAIMS
from listcount.fixtures.models import PAPER
from listcount.model import Model
from listcount.plugin.run import Run
from listcount.shipped import is_shipped_claim
from listcount.verdicts.rows import PANEL, Case


@dataclass(frozen=True)
class Subject:
    models: tuple[str, ...]
    name: str  # whose column it is in, and whose figures it is compared with
    in_paper: bool
    undefined: str | None = None


def cases_of(
    test: Callable[..., None], run: Run, extend: bool, audits: list[str], **targets: tuple[str, ...]
) -> list[Case]:
    """`audits` and `targets` are the arguments of the test's @claim."""
    section = test.__globals__["__doc__"] or test.__module__
    claim = test.__name__.removeprefix("test_")
    ours = is_shipped_claim(claim) and Path(test.__code__.co_filename).resolve().parent == CLAIMS
    return [
        Case(
            id=claim,
            section=section.strip().partition("\n")[0],
            statement=" ".join((test.__doc__ or "").split()),
            models=list(one.models),
            subject=one.name,
            scope="audit" if audits else "paper" if one.in_paper and ours else "extension",
            bears_on=audits,
            undefined=one.undefined,
        )
        for one in subjects(run, extend, **targets)
    ]


def subjects(
    run: Run, extend: bool, over: tuple[str, ...], across: tuple[str, ...], stages: tuple[str, ...]
) -> list[Subject]:
    # A default run also lists the paper's checkpoints that it could not run.
    listed = run.chosen if run.named else list(dict.fromkeys([*run.chosen, *PAPER]))
    if across:
        return [Subject(across, PANEL, True)] if {*across} & {*listed} else []
    extended = [name for name in run.chosen if extend or name not in PAPER]
    if not stages:
        return [Subject((name,), name, name in over) for name in listed if name in over or name in extended]
    found: dict[tuple[str, ...], Subject] = {}
    for subject in _staged(run, over, stages, extended):
        if {*subject.models} & {*listed, *run.partners}:
            found.setdefault(subject.models, subject)
    return list(found.values())


def _staged(run: Run, over: tuple[str, ...], stages: tuple[str, ...], extended: list[str]) -> Iterator[Subject]:
    partners = {partner for name in run.chosen for partner in run.models[name].partners.values()}
    for head in (*over, *extended):
        line = lineage(head, run.models[head])
        if all(stage in line for stage in stages):
            models = tuple(line[stage] for stage in stages)
            yield Subject(models, models[0] if len(models) == 1 else head, head in over)
        elif head not in partners and head not in PAPER:
            lacking = " and ".join(f"{stage}=" for stage in stages if stage not in line)
            yield Subject((head,), head, False, f"It needs other checkpoints of {head}: give its fixture {lacking}.")


def lineage(name: str, model: Model) -> dict[str, str]:
    """A model's checkpoints by stage. One that takes no chat template is its own base."""
    return {"final": name, **model.partners} if model.chat or model.partners else {"base": name}
