"""Running one claim: its evidence, its verdict, and the pytest outcome that stands for it."""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from listcount.errors import NotApplicable, one_line
from listcount.plugin.collecting import case_of, order_of
from listcount.plugin.run import RUN
from listcount.recipes.book import RECIPES
from listcount.recipes.evidence import Evidence, gated_answers
from listcount.verdicts.rows import Case, Row
from listcount.verdicts.rules import Measured, judge
from listcount.verdicts.thresholds import Thresholds

ROW = pytest.StashKey[Row]()


@pytest.fixture(scope="session")
def thresholds(pytestconfig: pytest.Config) -> Thresholds:
    """The contents of thresholds.yaml."""
    return pytestconfig.stash[RUN].thresholds


@pytest.fixture
def evidence(request: pytest.FixtureRequest, case: Case) -> dict[str, Evidence]:
    """The evidence of the claim's models, by name. Ends the test if one lacks what the claim needs."""
    run, needs = request.config.stash[RUN], set(order_of(request.node, case).recipes)
    if case.scope == "paper" and any(run.supplies.models[name].stand_in for name in case.models):
        case.scope = "extension"
    if case.undefined:
        conclude(request.node, Row.unjudged(case, "not_applicable", case.undefined))
    supplies = {name: run.supplies.models[name] for name in case.models}
    for name, one in supplies.items():
        if one.closed and any(RECIPES[recipe].insides for recipe in needs):
            reason = f"It needs the insides of {name}, and {one.closed}."
            conclude(request.node, Row.unjudged(case, "not_applicable", reason))
    lacking = {name: one for name, one in supplies.items() if needs - set(one.done)}
    if crashed := [name for name, one in lacking.items() if one.crashed]:
        conclude(request.node, Row.unjudged(case, "error", f"{crashed[0]}: {lacking[crashed[0]].problem}"))
    if lacking:
        alone = f"{case.models[0]}: {supplies[case.models[0]].problem}"
        together = f"It lacks evidence: run with --models={','.join(lacking)}, here or into a store that you copy here."
        conclude(request.node, Row.unjudged(case, "not_run", alone if len(supplies) == 1 else together))
    return {name: run.evidence_of(one) for name, one in supplies.items()}


def corpus_fixture(name: str, doc: str) -> Any:
    def fixture(request: pytest.FixtureRequest, case: Case, evidence: dict[str, Evidence]) -> list[list[int]] | None:
        found = request.config.stash[RUN].supplies.corpora[name]
        if found.problem:
            conclude(request.node, Row.unjudged(case, "not_run", found.problem))
        return found.counts

    fixture.__doc__ = doc
    return pytest.fixture(name=name)(fixture)


pretraining = corpus_fixture("pretraining", "[counts]: by integer, the pretraining documents that mention it.")
preferences = corpus_fixture("preferences", "[chosen, rejected]: by integer, the replies that mention it.")


@pytest.fixture
def expect(
    request: pytest.FixtureRequest, case: Case, evidence: dict[str, Evidence], thresholds: Thresholds
) -> Callable[..., None]:
    """Judges the claim on the measures given by name. Call it once, last."""

    def expect(**measured: Measured) -> None:
        if ROW in request.node.stash:
            raise RuntimeError("a claim calls expect once, with all of its measures")
        recipes, size = order_of(request.node, case).recipes, request.config.stash[RUN].study.size
        request.node.stash[ROW] = judge(case, measured, gated_answers(evidence, recipes), thresholds, size)

    return expect


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except NotApplicable as why:
        if not (case := case_of(item)):
            raise
        item.stash[ROW] = Row.unjudged(case, "not_applicable", f"{', '.join(case.models)}: {why}")
    if case_of(item):
        if ROW not in item.stash:
            raise RuntimeError("the claim never called expect")
        conclude(item, item.stash[ROW])


def conclude(item: pytest.Item, row: Row) -> None:
    item.stash[ROW] = row
    said = f"{row.verdict}: {row.reason}"
    earlier = (item.config.stash[RUN].baseline or {}).get(row.name)
    if earlier and earlier != row.verdict:
        pytest.fail(f"The baseline has {earlier}; now {said}", pytrace=False)
    if row.skipped:
        pytest.skip(said)
    fail_on = item.config.option.fail_on if row.scope == "paper" and not earlier else []
    if row.verdict in ("error", *fail_on):
        pytest.fail(said, pytrace=False)
    if row.magnitude in fail_on:
        pytest.fail(f"The magnitude differs from the paper's; {said}", pytrace=False)
    if row.verdict != "holds":
        pytest.xfail(said)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Put the row on the report, as text, since only builtin types cross to the controller."""
    report = yield
    if case := case_of(item):
        row = item.stash.get(ROW, None) if call.when != "teardown" else None
        if call.excinfo and (row is None or call.excinfo.errisinstance(Exception)):
            cause = f"{call.excinfo.typename}: {one_line(call.excinfo.value)}"
            row = Row.unjudged(case, "not_run" if report.skipped else "error", cause)
        if row:
            report.listcount_row = row.model_dump_json()  # type: ignore[attr-defined]
    return report
