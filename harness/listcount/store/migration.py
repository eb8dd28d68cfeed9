"""Opening the evidence of release 0.1, which could misread replies and knew less about its models.

It is judged as it stands, with its doubtful replies marked. A run that can compute first copies what is sound into
a new folder (execution/review.py), and then redoes the rest.
"""

import re
from typing import Any

from listcount.protocol.parsing import Progress, Reader, opening_marker
from listcount.secrets import public_url
from listcount.store.records import Manifest, Served


def is_old(manifest: Manifest) -> bool:
    return manifest.variant.content is None


def without_superseded(manifests: dict[str, Manifest]) -> dict[str, Manifest]:
    """By folder, less the old folders whose evidence a later run has carried over or redone."""
    as_then = [
        made for made in manifests.values() if not (made.variant.template_args or made.variant.system or made.adapter)
    ]
    redone = {(made.source, made.variant.precision) for made in as_then if not is_old(made)}
    return {
        folder: made
        for folder, made in manifests.items()
        if not (is_old(made) and (made.source, made.variant.precision) in redone)
    }


def upgraded_manifest(manifest: Manifest) -> Manifest:
    """With the facts that release 0.1 kept only in sentences, and without any token in its endpoint."""
    facts: dict[str, Any] = {}
    if rotary := re.search(r"cover (\w+) rotary", manifest.fallback or ""):
        facts["rotary"] = rotary[1]
    if manifest.endpoint:
        name = re.search(r"which calls it (.*), with penalties", manifest.device)
        endpoint = public_url(manifest.endpoint)
        facts |= {"endpoint": endpoint, "device": endpoint, "served": Served(name=name[1] if name else "")}
    return manifest.model_copy(update=facts)


def flaw(manifest: Manifest) -> str | None:
    """A fault of release 0.1 that may have changed any of a model's answers, as far as its manifest shows."""
    if manifest.endpoint:
        return "left the server's presence and frequency penalties on"
    if manifest.device == "cpu" and manifest.variant.precision != "fp32" and not manifest.fallback:
        return "rounded attention scores to bf16 on a CPU"
    return None


def upgraded_record(manifest: Manifest, kind: str, record: dict[str, Any]) -> dict[str, Any]:
    """With the budgets that it stands under, and marked if today's rules would not have stopped or read it so."""
    if "text" not in record or manifest.synthetic:
        return record
    text, answer, cut = record["text"], record["answer"], record["truncated"]
    reader = Reader()
    if kind not in ("interventions", "plain-prompt"):  # those start outside any reasoning
        reader = Reader.of(manifest.variant.reasoning, opening_marker(manifest.sample_text))
    # A local reply was stopped one character after its integer, unless it ended there.
    ended = answer is None or text[-1:].isdigit() or manifest.endpoint
    progress: Progress = "cut" if cut else "ended" if ended else "going"
    reading, enumerated = reader.read(text, progress), kind.startswith("enumerated")
    # Any other reply that was cut off would now get a larger budget.
    stopped_rightly = reading.final and not (cut and reading.form != "direct" and not reading.reasoned)
    sound = enumerated or (stopped_rightly and reading.answer == answer and bool(text or not manifest.endpoint))
    decoding = manifest.variant.decoding
    budgets = {"reasoning_budget": decoding.reasoning_budget} if reading.reasoned else {"budget": decoding.budget}
    used = len(record.get("tokens", ())) or max(budgets.values())
    found = {"form": reading.form} if sound else {"form": "unverified", "redo": True}
    if not enumerated:  # whose budget is in the name of its kind
        found |= {"budgets": list(budgets), "used": used, "cut": cut}
    return record | found
