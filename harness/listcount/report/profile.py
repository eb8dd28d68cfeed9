"""One model in a few sentences: how well it counts, how it errs, and what could not be tested on it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listcount.analysis.behaviour import accuracy, gap, too_low
from listcount.analysis.estimates import Estimate
from listcount.analysis.generations import Generations
from listcount.declare import claims_in
from listcount.paths import CLAIMS, import_file
from listcount.protocol.schema import LONG, Corpora
from listcount.report.replies import asked
from listcount.run import glossary
from listcount.run.glossary import counted, listed
from listcount.run.model_result import ModelResult
from listcount.run.results import Results
from listcount.verdicts.result import ClaimResult

WHY = "Why"  # the heading under which a profile says what makes its replies unreadable


@dataclass
class Profile:
    model: ModelResult
    results: Results

    @cached_property
    def answers(self) -> Generations:
        return self.model.answer_sets[0]

    @property
    def ask(self) -> str:
        assert self.model.evidence
        return asked(self.model.evidence, *self.model.answers_by_experiment[0]) or "default"

    @cached_property
    def rows(self) -> list[ClaimResult]:
        return [row for row in self.results.rows if row.subject == self.model.name and row.scope != "audit"]

    @property
    def aside(self) -> str:
        """Which lists its accuracy is on, unless they are the whole lattice."""
        if self.model.get("generations") is not None:
            return ""
        return f" ({'common words' if self.ask == 'default' else glossary.ask(self.ask)})"

    @property
    def headline(self) -> str:
        name, answers = self.model.name, self.answers
        if self.model.unreadable:
            return f"Too few of the {len(answers):,} replies of {name} hold a count that can be read."
        lists = f"{len(answers):,} lists of {answers.length.min()} to {answers.length.max()} items{self.aside}"
        share = float(answers.right.mean())
        digits = int(0 < min(share, 1 - share) < 0.01)  # so that 0% and 100% mean none and all
        return f"{name} counts {share:.{digits}%} of {lists} correctly."

    @cached_property
    def by_length(self) -> dict[int, tuple[float, int]]:
        """The accuracy at each length, and the number of lists."""
        cells = {length: self.answers.length == length for length in np.unique(self.answers.length).tolist()}
        return {length: (float(self.answers.right[cell].mean()), int(cell.sum())) for length, cell in cells.items()}

    @cached_property
    def facts(self) -> dict[str, str]:
        """A few sentences under each heading."""
        found = {WHY: f"Its answers are not judged: {self.model.unreadable}."} if self.model.unreadable else {}
        if not self.model.unreadable:
            found |= {"How it errs": " ".join(self._errors()), "Class of error": self._classes()}
            found |= {} if self.model.in_paper else {"Most like": self._resemblance()}
            found["Probe against answer"] = self._probe()
        found |= {"The paper's claims": self._claims(), "Not tested": self._untested()}
        return {heading: text for heading, text in found.items() if text}

    def _percent(self, share: Estimate) -> str:
        low, high = share.interval(self.model.rules.confidence.holds)
        return f"{share.value:.0%} [{low:.0%}, {high:.0%}]"

    def _errors(self) -> Iterator[str]:
        answers, wrongs = self.answers, self.answers.wrongs
        if len(wrongs):
            top = [f"{answer:.0f} ({n / len(wrongs):.0%})" for answer, n in Counter(wrongs.answer).most_common(3)]
            low = f"Of its {counted(len(wrongs), 'wrong answer')}, {too_low(wrongs).value:.0%} are too low"
            yield f"{low}, and the commonest {'are' if top[1:] else 'is'} {listed(top)}."
        else:
            yield "It gave no wrong integer."
        if len(wrongs) and {*LONG} <= {*self.by_length}:
            even, odd = (accuracy(answers.at(LONG[start::2])).value for start in (0, 1))
            low_end, high_end = (its := gap(answers)).interval(self.model.rules.confidence.holds)
            yield (
                f"From 10 items up, it gets {even:.0%} of even lengths right and {odd:.0%} of odd ones, "
                f"a gap of {its.value:z.2f} [{low_end:z.2f}, {high_end:z.2f}]."
            )
        if (unread := (~answers.answered).mean()) >= 0.005:
            yield f"{unread:.0%} of its replies give no count."

    def _classes(self) -> str:
        if self.model.classes == [] and len(self.answers.wrongs):
            return "Its errors are not clearly of any of the paper's classes."
        return " ".join(f"{term.name.capitalize()}: {term.definition}." for term in self.model.class_terms)

    def _resemblance(self) -> str:
        """By the paper's claims on how each of its models errs: none may be contradicted here, and half must hold."""
        rows, about = {row.id: row for row in self.rows}, dict[str, list[str]]()
        for claim in claims_in(import_file(CLAIMS / "test_error_modes.py")):
            for name in claim.over if not claim.audits else ():
                about.setdefault(name, []).append(claim.id)
        if not {claim for claims in about.values() for claim in claims} <= rows.keys():
            return "Not judged: the claims on error modes were not all run."
        fits = {}
        for name, claims in about.items():
            held = [claim for claim in claims if rows[claim].verdict == "holds"]
            if 2 * len(held) >= len(claims) and all(rows[claim].verdict != "contradicted" for claim in claims):
                fits[name] = len(held), len(held) / len(claims), held
        if not fits:
            return "None of the paper's models: what it says of each one's errors is contradicted or open here."
        best = max(fits.values())
        names, shared = [name for name in fits if fits[name] == best], [rows[claim] for claim in best[2]]
        traits = listed(f"“{glossary.title(row)}”" for row in shared)
        rest = " What else the paper says of that is open here." * (best[1] < 1)
        return f"{listed(names)}, as the paper describes {'their' if names[1:] else 'its'} errors: {traits}.{rest}"

    def _probe(self) -> str:
        if not (probes := self.model.get("probes")):
            why = [_obstacle(row) for row in self.rows if row.id == "probe_recovers_count"]
            return f"Not measured: it needs {why[0]}." if any(why) else ""
        said = (
            f"A linear probe of its last layer reads the count of {self._percent(probes.accuracy())} of "
            f"{len(probes.lists):,} lists, where the model itself answers {accuracy(probes.lists).value:.0%} correctly."
        )
        if len((wrongs := probes.on_wrongs).lists):
            said += f" Where the model is wrong, the probe is right in {self._percent(wrongs.accuracy())}."
        rows = [row for row in self.rows if "probes" in row.evidence]
        if failed := [audit for row in rows for audit in self.results.failed_audits(row)]:
            said += f" This is qualified by a failed audit: {listed(f'“{glossary.title(row)}”' for row in failed)}."
        return said

    def _claims(self) -> str:
        count = Counter(row.verdict for row in self.rows if not _obstacle(row))
        parts = [f"{count['holds']} hold{'s' * (count['holds'] == 1)}"]
        parts += [
            f"{count[word]} {'is' if count[word] == 1 else 'are'} {word}"
            for word in ("contradicted", "inconclusive")
            if count[word]
        ]
        aside = "" if self.model.in_paper else " The paper made them about other models."
        return f"Of {count.total()} tested on it, {listed(parts)}.{aside}" if count else ""

    def _untested(self) -> str:
        count = Counter(filter(None, map(_obstacle, self.rows)))
        parts = [f"{n} need{'s' * (n == 1)} {why}" for why, n in count.most_common()]
        return f"Of the claims, {'; '.join(parts)}." if count else ""


def _obstacle(row: ClaimResult) -> str:
    """What a claim needs before it can be tested on its model. Empty if it was tested."""
    if not row.skipped and row.verdict != "error" and row.measures and all(gate.met for gate in row.gates):
        return ""
    if size := re.search(r"needs (--size=\d+)", row.reason):
        return size[1]
    causes = {
        "a run without an error": row.verdict == "error",
        "readable replies": row.unreadable,
        "a behaviour that it lacks": "fails the premise" in row.reason,
        "its earlier checkpoints": "needs other checkpoints" in row.reason,
        "access to its internals": "needs the internals" in row.reason,
        "--corpora": row.verdict == "not_run" and bool({*row.evidence} & {*Corpora.model_fields}),
        "evidence that is not stored": row.verdict == "not_run",
        "another kind of model": row.verdict == "not_applicable",
        "more answers to go on": True,
    }
    return next(cause for cause, applies in causes.items() if applies)


def profiles(results: Results) -> list[Profile]:
    return [Profile(model, results) for model in results.ran if model.answer_sets]


def leading(results: Results) -> list[Profile]:
    """Those of the user's own models, with which a report starts."""
    chosen = results.settings.chosen
    return [its for its in profiles(results) if its.model.name in chosen and not its.model.in_paper]
