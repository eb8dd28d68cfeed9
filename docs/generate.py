"""Writes the files that restate the suite's data: `python docs/generate.py`."""

import json
from collections.abc import Iterator
from pathlib import Path

from listcount import shipped
from listcount.declare import claims_in
from listcount.paths import CLAIMS, import_file
from listcount.protocol.loading import read_choices, read_protocol
from listcount.protocol.schema import PAPER_SIZE
from listcount.verdicts.loading import read_thresholds
from listcount.verdicts.thresholds import Figure, Threshold

ROOT = Path(__file__).parents[1]
SECTIONS = ("error_modes", "input_controls", "probes", "readout", "interventions", "stages", "asks")
NOTICE = "<!-- Written by docs/generate.py. -->"


def figure(given: Figure) -> str:
    return f"{given.range[0]:g} to {given.range[1]:g}" if given.range else f"{given.value:g}"


def measure(name: str, threshold: Threshold, models: int) -> str:
    bounds = {"above": threshold.above, "below": threshold.below, "within ±": threshold.within}
    stated = "".join(f" {side} {bound:g}".replace("± ", "±") for side, bound in bounds.items() if bound is not None)
    by_figure: dict[str, list[str]] = {}
    for model, printed in threshold.paper.items():
        by_figure.setdefault(figure(printed), []).append(model)
    if len(by_figure) == 1 and len(threshold.paper) == models:
        paper = next(iter(by_figure))
    else:
        paper = "; ".join(f"{text} for {', '.join(names)}" for text, names in by_figure.items())
    return f"`{name}`{stated}" + (f" (paper: {paper})" if paper else "")


def claims() -> Iterator[str]:
    thresholds = read_thresholds(ROOT / "thresholds.yaml")
    yield f"{NOTICE}\n# Claims\n"
    yield "Each claim is the test `test_<id>`. A measure with a bound is part of the claim; one without is only shown."
    yield "Ids that start with `audit_` are controls that the paper lacks, and are tallied apart."
    yield "The paper's figures are expectations, not results. [Verdicts](verdicts.md) gives the rules."
    for section in SECTIONS:
        found = claims_in(import_file(CLAIMS / f"test_{section}.py"))
        yield f"\n## {found[0].section}\n\n| id | statement | models | measures |\n|---|---|---|---|"
        for claim in found:
            models = ", ".join(claim.over) or f"across {', '.join(claim.across)}"
            stages = f" (stages: {', '.join(claim.stages)})" if claim.stages else ""
            audits = f" Bears on {', '.join(f'`{audited}`' for audited in claim.audits)}." if claim.audits else ""
            audits += f" Premises: {', '.join(f'`{premise}`' for premise in claim.premises)}." if claim.premises else ""
            entries = thresholds.claims[claim.id].measures.items()
            measures = "<br>".join(measure(*entry, len(claim.over) or 1) for entry in entries)
            yield f"| `{claim.id}` | {claim.statement}{audits} | {models}{stages} | {measures} |"


def choices() -> Iterator[str]:
    yield f"{NOTICE}\n# Protocol choices\n"
    yield "A choice is *stated* by the paper, *derived* from its figures, or *assumed* by us, since its tables and"
    yield "appendices were not available. The keys can be [changed](protocol.md).\n"
    yield "| item | basis | choice | keys | [variations](robustness.md) |\n|---|---|---|---|---|"
    for choice in read_choices(ROOT / "fixtures", read_protocol(ROOT / "fixtures")):
        choice = choice.as_run([], PAPER_SIZE)
        keys, others = ", ".join(f"`{key}`" for key in choice.keys), ", ".join(it.name for it in choice.alternatives)
        yield f"| {choice.item} | {choice.basis} | {choice.choice} | {keys} | {others} |"


def released_values() -> str:
    thresholds, protocol = read_thresholds(ROOT / "thresholds.yaml"), read_protocol(ROOT / "fixtures")
    return json.dumps({"thresholds": shipped.flattened(thresholds), "protocol": shipped.flattened(protocol)}, indent=0)


def pages() -> dict[Path, str]:
    return {shipped.RECORD: f"{released_values()}\n"} | {
        ROOT / "docs" / f"{page.__name__}.md": "\n".join(page()) + "\n" for page in (claims, choices)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
