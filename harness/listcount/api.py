"""Running the suite from Python, and opening an evidence store."""

import html
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from listcount.declare import Claim, claims_in
from listcount.errors import InputError
from listcount.model import Model, Precision
from listcount.paths import import_file
from listcount.report import commands, figures, files, markdown, page, terminal
from listcount.run.catalog import EvidenceStore
from listcount.run.models import described
from listcount.run.results import Results
from listcount.run.session import Session
from listcount.run.settings import Options, parse_memory, parse_size, resolve, shipped_claims
from listcount.secrets import public_url
from listcount.verdicts.result import Case

Named = str | Path | Model | Callable[[], Model]


class Replication:
    """The results of `replicate`. It draws itself in a notebook."""

    def __init__(self, results: Results) -> None:
        self._results = results
        document = files.document(results)
        self.findings: list[dict[str, Any]] = document["findings"]  # the paper's six
        self.claims: list[dict[str, Any]] = document["claims"]  # the rows of results.json
        self.run: dict[str, Any] = document["run"]  # provenance, cautions, problems and facts about each model

    def save(self, folder: str | Path) -> None:
        """Writes the report's files: report.html, results.json, answers.jsonl, summary.md and figures/."""
        out = Path(folder).expanduser()
        files.write(self._results, out)
        markdown.write(self._results, out / "summary.md", None)
        (out / "report.html").write_text(self._page(out), encoding="utf-8")

    def _page(self, out: Path) -> str:
        body = page.render(self._results, figures.save(self._results, out / "figures"))
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{page.TITLE}</title>'
        return f"{head}<body><h1>{page.TITLE}</h1>{body}"

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:  # in a frame, the page's styles leave the notebook's alone
            # A frame takes the notebook's address for its own, so links within the page need another base.
            shown = html.escape(f'{self._page(Path(scratch))}<base href="about:srcdoc">')
        return f'<iframe srcdoc="{shown}" style="width:100%;height:640px;border:0"></iframe>'

    def __repr__(self) -> str:
        return "\n".join(line for line, _ in terminal.summary(self._results))


def replicate(
    models: Named | Iterable[Named] | Mapping[str, Model] | None = None,
    *,
    size: int | str | None = None,
    select: str | None = None,
    evidence: str | Path = ".evidence",
    claims: str | Path | Iterable[str | Path] = (),
    thresholds: str | Path | None = None,
    protocol: str | Path | None = None,
    precision: Precision | None = None,
    memory: str | None = None,
    endpoint: str | None = None,
    compute: bool = True,
    extend: bool = False,
    robustness: bool = False,
    corpora: bool = False,
    delete_weights: bool = False,
) -> Replication:
    """Computes the evidence that is missing, and judges the claims, as `pytest claims/` does.

    `models` takes what --models does, and also a Model, a model fixture, or a dict of Models by name.
    `select` is like pytest's -k. `claims` names files of your own claims, to run beside the shipped ones.
    The other arguments are the options of the same names, and `compute=False` is --no-compute.
    Bad input raises InputError. A model that cannot be run is named in `run["problems"]`.
    """
    words, defined = _words_and_models(models)
    options = Options(
        models=words,
        size=None if size is None else parse_size(str(size)),
        evidence=Path(evidence).expanduser().absolute(),
        thresholds=Path(thresholds).expanduser() if thresholds else None,
        protocol=str(protocol) if protocol else None,
        precision=precision,
        memory=None if memory is None else parse_memory(str(memory)),
        endpoint=endpoint,
        compute=compute,
        extend=extend,
        robustness=robustness,
        corpora=corpora,
        delete_weights=delete_weights,
    )
    own_files = [str(file) for file in ([claims] if isinstance(claims, str | Path) else claims)]
    own = [claim for file in own_files for claim in claims_in(import_file(Path(file).expanduser().resolve()))]
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(resolve(options, defined, Path(scratch)))
        cases = [(claim, case) for claim in [*shipped_claims(), *own] for case in session.cases_of(claim)]
        if not (cases := [(claim, case) for claim, case in cases if not select or _selects(select, claim, case)]):
            raise InputError(f"select={select!r} matches no claim that applies to these models.")
        session.require(case for _, case in cases)
        session.compute(lambda line: print(line, file=sys.stderr))
        rows = [session.judge(claim, case) for claim, case in cases]
        given: dict[str, Any] = {
            "size": "auto" if options.auto else session.study.size,
            "select": select,
            "claims": own_files,
            "precision": precision,
            "memory": memory,
        }
        given |= {
            "evidence": str(evidence) != ".evidence" and str(evidence),
            "endpoint": endpoint and public_url(endpoint),
        }
        given |= {"thresholds": thresholds and str(thresholds), "protocol": options.protocol}
        given |= {"extend": extend, "robustness": robustness, "corpora": corpora, "delete_weights": delete_weights}
        arguments = {name: value for name, value in given.items() if value} | ({} if compute else {"compute": False})
        command = commands.python_call(session.settings.chosen, arguments)
        return Replication(session.results(rows, command, [f"select={select!r}"] if select else []))


def open_evidence(folder: str | Path = ".evidence") -> EvidenceStore:
    """A store's answers and residuals, for your own analysis. It needs no weights, protocol file, size or torch."""
    return EvidenceStore(Path(folder).expanduser())


def _words_and_models(
    models: Named | Iterable[Named] | Mapping[str, Model] | None,
) -> tuple[list[str], dict[str, Model]]:
    """The words that --models would get, and the Models that some of them stand for."""
    if isinstance(models, Mapping):
        return list(models), {name: described(name, lambda model=model: model) for name, model in models.items()}
    words, defined = [], {}
    several: Iterable[Any] = [models] if isinstance(models, str | Path | Model) or callable(models) else models or []
    for given in several:
        if isinstance(given, str | Path):
            words += [word.strip() for word in str(given).split(",") if word.strip()]
            continue
        name = given.source if isinstance(given, Model) else given.__name__
        if name in defined:
            raise InputError(f"Two models are called {name}. Pass a dict of them by name.")
        defined[name] = described(name, given if callable(given) else lambda model=given: model)
        words.append(name)
    return words, defined


def _selects(expression: str, claim: Claim, case: Case) -> bool:
    """Words are looked for in the names of the file, the test and its models; `and`, `or`, `not` and brackets work."""
    name = f"{claim.file.name} test_{case.name}".lower()

    def truth(word: re.Match[str]) -> str:
        return word[0] if word[0] in ("and", "or", "not") else str(word[0].lower() in name)

    try:
        found = eval(
            compile(re.sub(r"[^\s()]+", truth, expression).strip(), "select", "eval")
        )  # only True, False and operators
    except (SyntaxError, TypeError):
        raise InputError(f"select={expression!r} is not words joined by and, or and not.") from None
    return bool(found)
