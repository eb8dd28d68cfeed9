"""Reading a thresholds file, and checking it against the claims before any long work."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from listcount.errors import InputError, suggest
from listcount.paths import THRESHOLDS
from listcount.verdicts.result import PANEL
from listcount.verdicts.thresholds import Thresholds
from listcount.yaml_files import read_yaml, validating

# Of each group a mapping may hold only one key, so a user's replaces whichever was shipped.
ALTERNATIVES = ({"above", "below", "within"}, {"value", "range"})


def read_thresholds(path: Path) -> Thresholds:
    """A file is laid over the shipped one. If it has every claim, it takes only the rules that it lacks."""
    given = read_yaml(path)
    match given:
        case {"rules": {"modes": {"oscillation_top_answer": _}}}:
            raise InputError(
                f"{path} is a copy of release 0.1's thresholds, and some measures have changed since. Keep in it only "
                "the keys that you changed or added, since the rest now come from the shipped file; or delete it."
            )
    if path != THRESHOLDS and isinstance(given, dict):
        shipped = read_yaml(THRESHOLDS)
        given = _laid_over({"rules": shipped["rules"]} if shipped.keys() <= given.keys() else shipped, given)
    with validating(path, reserved=("rules", "gates")):
        thresholds = Thresholds.model_validate(given)
    by_name = {"rules": thresholds.rules.gates} | {name: claim.gates for name, claim in thresholds.claims.items()}
    for name, gates in by_name.items():
        for gate, value in gates.model_dump(exclude_unset=True).items():
            if value is None:  # a forgotten value must not lift the gate
                raise InputError(f"{path}: {name}.gates.{gate}: the gate has no value.")
    return thresholds


def _laid_over(shipped: Any, given: Any) -> Any:
    if not (isinstance(shipped, dict) and isinstance(given, dict)):
        return given
    replaced = {key for group in ALTERNATIVES if group & given.keys() for key in group}
    kept = {key: value for key, value in shipped.items() if key not in replaced}
    if "weakest" not in given and given.keys() & {"negligible", *ALTERNATIVES[0]}:  # it would override the user's bound
        kept.pop("weakest", None)
    return kept | {key: _laid_over(shipped.get(key), value) for key, value in given.items()}


def check_thresholds(
    path: Path, thresholds: Thresholds, shipped: Mapping[str, set[str]], models: Collection[str]
) -> None:
    """`shipped` has each shipped claim's measures. Any other entry is for a user's own claim, unless it is a typo."""
    for claim in thresholds.claims.keys() - shipped.keys():
        close = get_close_matches(claim.lower(), shipped, n=1, cutoff=0.85)
        if close and not claim.startswith(f"{close[0]}_"):
            raise InputError(f"{path}: {claim}: unknown key. Did you mean {close[0]}?")
    for claim in thresholds.rules.auto.one_look.keys() - thresholds.claims.keys():
        raise InputError(f"{path}: rules.auto.one_look.{claim}: unknown key. {suggest(claim, thresholds.claims)}")
    for claim, measures in shipped.items():
        check_claim(str(path), thresholds, claim, measures, models)


def check_claim(where: str, thresholds: Thresholds, claim: str, measures: set[str], models: Collection[str]) -> None:
    def refuse_others(place: str, given: Collection[str], wanted: Collection[str]) -> None:
        for key in given:
            if key not in wanted:
                raise InputError(f"{where}: {place}.{key}: unknown key. {suggest(key, wanted)}")

    if claim not in thresholds.claims:
        raise InputError(
            f"{where}: {claim} is missing. Add it to thresholds.yaml, or to a file given with --thresholds."
        )
    entry = thresholds.claims[claim].measures
    refuse_others(claim, entry, measures)
    if missing := sorted(measures - entry.keys()):
        raise InputError(f"{where}: {claim}.{missing[0]} is missing.")
    if not any(measure.stated for measure in entry.values()):
        raise InputError(f"{where}: {claim} states nothing: give a measure above, below or within.")
    for name, measure in entry.items():
        refuse_others(f"{claim}.{name}.paper", measure.paper, [*models, PANEL])
