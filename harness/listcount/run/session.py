"""A run from start to end. The pytest plugin, the Python API and the simulation all go through it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from listcount.declare import Claim
from listcount.errors import one_line
from listcount.execution.executors import Executor, LocalExecutor
from listcount.experiments.corpora import counted
from listcount.experiments.evidence import Evidence
from listcount.judging.inquiry import Procedure
from listcount.judging.look import Step
from listcount.judging.needs import Needs
from listcount.paper import PAPER
from listcount.run import plan
from listcount.run.cases import cases_of
from listcount.run.computation import Computation
from listcount.run.departures import with_departures
from listcount.run.judgement import Judgement
from listcount.run.model_result import ModelResult
from listcount.run.provider import Provider, Reach
from listcount.run.results import Results
from listcount.run.settings import Settings
from listcount.run.status import ModelStatus, RunStatus
from listcount.store.store import Store
from listcount.verdicts.result import Case, ClaimResult


class Session:
    """Give it cases with `require`. Then `plan`, or else `compute`, `judge` each case, and gather the `results`."""

    def __init__(self, settings: Settings, executor: Executor | None = None) -> None:
        self.settings, self.study, self.executor = settings, settings.study, executor or LocalExecutor()
        self.store = Store(settings.options.evidence, spare=settings.scratch)
        self.cases: list[Case] = []
        self.status = RunStatus()
        self.evidence: dict[str, Evidence] = {}  # by model
        self.further: dict[str, list[Step]] = {}  # by model: what --size=auto drew beyond its first size

    def cases_of(self, claim: Claim, fixtures: Collection[str] | None = None) -> list[Case]:
        """`fixtures` are all that the claim uses, if it gets some through others."""
        return cases_of(claim, fixtures or claim.arguments, self.settings)

    def require(self, cases: Iterable[Case]) -> None:
        self.cases = list(cases)
        own_sets = {prompts.name: prompts for case in self.cases for prompts in case.prompt_sets}
        self.study = replace(self.study, prompt_sets=tuple(own_sets.values()))

    def plan(self) -> Iterator[str]:
        """What computing would take, and which claims it could decide."""
        return plan.describe(self.settings, self.store, self.cases, *self._preflight(verify=False))

    def compute(self, say: Callable[[str], None]) -> None:
        """Gets all the evidence that the cases need, as far as it can be had."""
        options = self.settings.options
        self.status.corpora = corpora = {  # first, since a claim on a corpus may ask a model for more lists
            name: counted(getattr(self.study.protocol.corpora, name), self.store, options.compute, options.corpora)
            for name in dict.fromkeys(name for case in self.cases for name in case.corpora)
        }
        providers, known = self._preflight(verify=True)
        if None in known.values():
            say("")
            for name, status in known.items():
                if status and status.problem and name in self.settings.wanted:
                    say(f"{name} will not be run: {status.problem}")
        computed = Computation(options.delete_weights).run([providers[name] for name in known if not known[name]])
        models = {
            name: with_departures(name, self.settings.models[name], known[name] or computed[name]) for name in known
        }
        self.adopt(RunStatus(models=models, corpora=corpora))
        for name, status in models.items():
            self._analyse(name, status)
            if options.auto and status.done:
                provider = providers[name]
                self.further[name] = provider.needs.progress(provider.model_store, self.study, status.lacks).further

    def adopt(self, status: RunStatus) -> None:
        """Takes over what another session computed, as each of xdist's workers does."""
        self.status = status
        for name, model in status.models.items():
            if model.done:
                store = self.store.model_store(model.store_name).under(self.study.settings)
                self.evidence[name] = Evidence(store, self.study, complete=dict.fromkeys(model.done, True))

    @property
    def procedure(self) -> Procedure:
        settings = self.settings
        counts = {name: corpus.counts for name, corpus in self.status.corpora.items() if corpus.counts}
        return Procedure(
            settings.thresholds, settings.options.extend, settings.options.auto, settings.variations, counts
        )

    def judgement(self, claim: Claim, case: Case) -> Judgement:
        return Judgement(claim, case, self.status, self.evidence, self.study, self.procedure)

    def judge(self, claim: Claim, case: Case) -> ClaimResult:
        """Without pytest, which would give the claim its fixtures in the same way."""
        try:
            judgement = self.judgement(claim, case)
            return judgement.result or judgement.call()
        except Exception as error:
            return case.result("error", f"{type(error).__name__}: {one_line(error)}")

    def results(
        self, rows: list[ClaimResult], command: str, selection: list[str], judging: bool = True, finished: bool = True
    ) -> Results:
        """`command` reproduces the run, and `selection` is whatever left some claims out of it."""
        settings = self.settings
        models = {
            name: ModelResult(name, settings.models[name], status, self.evidence.get(name), settings.thresholds.rules)
            for name in dict.fromkeys([*settings.chosen, *settings.models])
            if (status := self.status.models.get(name))
            and (name in settings.wanted or not settings.named or status.done)
        }
        return Results(
            settings=settings,
            rows=rows,
            models=models,
            corpora=self.status.corpora,
            further=self.further,
            judging=judging,
            finished=finished,
            command=command,
            selection=selection,
            damaged=sorted(self.store.damaged),
        )

    def _preflight(self, verify: bool) -> tuple[dict[str, Provider], dict[str, ModelStatus | None]]:
        """Every model is checked before any is run, so that a problem does not wait for hours to be told."""
        settings = self.settings
        cases: dict[str, list[Case]] = defaultdict(list, {} if settings.named else {name: [] for name in PAPER})
        for case in self.cases:
            for name in case.models:
                cases[name] += [case] * (not case.too_small)
        providers, statuses, promised, here = {}, {}, 0, LocalExecutor()
        for name in sorted(cases, key=list(dict.fromkeys([*settings.wanted, *cases])).index):
            needs = Needs(name, cases[name], self.procedure)
            arguments = name, settings.models[name], self._reach(name), needs, self.store, self.study
            provider = Provider(*arguments, self.executor, settings.options.memory)
            if provider.model.endpoint:
                from listcount.run.served_provider import ServedProvider  # few runs need its HTTP client

                provider = ServedProvider(*arguments, here)
            providers[name], statuses[name] = provider, provider.preflight(promised, verify)
            promised += 0 if statuses[name] or settings.options.delete_weights else provider.download_bytes
        return providers, statuses

    def _reach(self, name: str) -> Reach:
        if not self.settings.options.compute or name not in self.settings.wanted:
            return "store"
        return "disk" if name in PAPER and not self.settings.named else "hub"

    def _analyse(self, name: str, status: ModelStatus) -> None:
        """Reads each kind of evidence now, so that a slow analysis is cached before any claim wants it."""
        for experiment in list(status.done):
            try:
                self.evidence[name][experiment]
            except Exception as error:
                status.done.remove(experiment)
                status.problem, status.crashed = f"reading {experiment} failed: {error!r:.240}", True
