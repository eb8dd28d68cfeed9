"""A claim's cases: the models that it applies to in this run, and the evidence that it needs of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from listcount.analysis.premises import PREMISES
from listcount.declare import Claim
from listcount.errors import InputError, suggest
from listcount.experiments.registry import EXPERIMENTS, destructive, with_needs
from listcount.judging.inquiry import premise_needs
from listcount.model import Model
from listcount.paper import PAPER
from listcount.paths import CLAIMS
from listcount.protocol.loading import read_prompt_set
from listcount.protocol.schema import MAX_SIZE, Corpora
from listcount.run.settings import Settings
from listcount.shipped import is_shipped_claim
from listcount.verdicts.loading import check_claim
from listcount.verdicts.result import PANEL, Case

GIVEN = ("expect", "case", "thresholds", "modes")  # the fixtures, besides evidence, that need no pytest


@dataclass(frozen=True)
class Subject:
    models: tuple[str, ...]
    name: str  # whose column it is in, and whose figures it is compared with
    in_paper: bool
    undefined: str | None = None


def cases_of(claim: Claim, fixtures: Collection[str], settings: Settings) -> list[Case]:
    if "expect" not in fixtures:
        raise InputError(f"{claim.id} is a claim, so it must use the `expect` fixture.")
    for model in (*claim.over, *claim.across):
        if model not in settings.models:
            raise InputError(f"{claim.id} names {model}, which is no model fixture. {suggest(model, settings.models)}")
    check_claim("The thresholds", settings.thresholds, claim.id, claim.measures, settings.models)
    ours = is_shipped_claim(claim.id) and claim.file.parent == CLAIMS
    own_sets = [
        read_prompt_set(f"{claim.id}.{argument}", prompts, claim.file.parent, settings.study.protocol)
        for argument, prompts in claim.prompts.items()
    ]
    for premise in {*claim.premises} - PREMISES.keys():
        raise InputError(f"{claim.id} names {premise}, which is no premise. {suggest(premise, PREMISES)}")
    extend, auto = settings.options.extend, settings.thresholds.rules.auto
    used = {*fixtures} - {*claim.optional * (not extend)}
    needs: dict[str, Any] = {
        "experiments": [own.name for own in own_sets] + with_needs({*used, *premise_needs([*claim.premises])}),
        "measured_on": [own.name for own in own_sets] + with_needs(used),
        "prompt_sets": own_sets,
    }
    needs |= {"corpora": [name for name in Corpora.model_fields if name in fixtures], "premises": [*claim.premises]}
    needs["optional"] = [name for name in with_needs(claim.optional) if name not in needs["experiments"]]
    needs["file"] = claim.file if {*claim.arguments} <= {*GIVEN, *EXPERIMENTS, *Corpora.model_fields} else None
    alone = needs["file"] and not claim.across and len(claim.stages) < 2 and not destructive(used)
    least, looks = settings.thresholds.gates_of(claim.id).size or 0, [settings.study.size]
    if settings.options.auto:
        sizes = auto.looks if alone else [auto.one_look.get(claim.id, auto.looks[0])]
        looks = [size for size in sizes if size >= least] or [min(least, MAX_SIZE)]
    needs |= {"judged_alone": bool(alone), "too_small": not extend and looks[0] < least}
    return [
        Case(
            id=claim.id,
            section=claim.section,
            statement=claim.statement,
            models=list(subject.models),
            subject=subject.name,
            scope="audit" if claim.audits else "paper" if subject.in_paper and ours else "extension",
            bears_on=list(claim.audits),
            bearings={audited: list(measures) for audited, measures in claim.audits.items()},
            undefined=subject.undefined,
            looks=looks,
        ).model_copy(update={} if subject.undefined else needs)
        for subject in _subjects(claim, settings)
    ]


def _subjects(claim: Claim, settings: Settings) -> list[Subject]:
    # A default run also lists the paper's checkpoints that it could not run.
    listed = settings.chosen if settings.named else list(dict.fromkeys([*settings.chosen, *PAPER]))
    if claim.across:
        return [Subject(claim.across, PANEL, True)] if {*claim.across} & {*listed} else []
    extended = [name for name in settings.chosen if settings.options.extend or name not in PAPER]
    if not claim.stages:
        return [Subject((name,), name, name in claim.over) for name in listed if name in (*claim.over, *extended)]
    found: dict[tuple[str, ...], Subject] = {}
    for subject in _staged(claim, settings, extended):
        if {*subject.models} & {*listed, *settings.partners}:
            found.setdefault(subject.models, subject)
    return list(found.values())


def _staged(claim: Claim, settings: Settings, extended: list[str]) -> Iterator[Subject]:
    partners = {partner for name in settings.chosen for partner in settings.models[name].partners.values()}
    for head in (*claim.over, *extended):
        line = _lineage(head, settings.models[head])
        if all(stage in line for stage in claim.stages):
            models = tuple(line[stage] for stage in claim.stages)
            yield Subject(models, models[0] if len(models) == 1 else head, head in claim.over)
        elif head not in partners and head not in PAPER:
            lacking = " and ".join(f"{stage}=" for stage in claim.stages if stage not in line)
            yield Subject((head,), head, False, f"It needs other checkpoints of {head}: give its fixture {lacking}.")


def _lineage(name: str, model: Model) -> dict[str, str]:
    """A model's checkpoints by stage. One that takes no chat template is its own base."""
    return {"final": name, **model.partners} if model.chat or model.partners else {"base": name}
