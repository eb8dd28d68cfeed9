"""Running one claim, and the pytest outcome that stands for its verdict."""

import inspect
from collections.abc import Generator
from dataclasses import replace

import pytest

from listcount.declare import claim_of
from listcount.errors import one_line
from listcount.plugin.collection import case_of
from listcount.plugin.state import STATE
from listcount.run.judgement import Judgement
from listcount.verdicts.result import Case, ClaimResult

RESULT = pytest.StashKey[ClaimResult]()


@pytest.fixture
def evidence(request: pytest.FixtureRequest, case: Case) -> Judgement:
    """The evidence of the claim's models, by the name of an experiment. Ends the test if any is lacking."""
    state = request.config.stash[STATE]
    if not state.session.status.models:  # in one of xdist's workers, before its first claim
        state.receive_status()
    claim = claim_of(request.function)
    assert claim
    if (judgement := state.session.judgement(replace(claim, function=request.function), case)).result:
        conclude(request.node, judgement.result)
    return judgement


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if not case_of(pyfuncitem):
        return None
    fixtures, judgement = pyfuncitem.funcargs, pyfuncitem.funcargs["evidence"]
    assert isinstance(judgement, Judgement)
    arguments = {name: fixtures[name] for name in inspect.signature(pyfuncitem.obj).parameters if name in fixtures}
    conclude(pyfuncitem, judgement.call(arguments))
    return True


def conclude(item: pytest.Item, result: ClaimResult) -> None:
    item.stash[RESULT] = result
    said = f"{result.verdict}: {result.reason}"
    earlier = (item.config.stash[STATE].session.settings.baseline or {}).get(result.name)
    if earlier and earlier != result.verdict:
        pytest.fail(f"The baseline has {earlier}; now {said}", pytrace=False)
    if result.skipped:
        pytest.skip(said)
    fail_on = item.config.option.fail_on if result.scope == "paper" and not earlier else []
    if result.verdict in ("error", *fail_on):
        pytest.fail(said, pytrace=False)
    if result.magnitude in fail_on:
        pytest.fail(f"The magnitude differs from the paper's; {said}", pytrace=False)
    if result.verdict != "holds":
        pytest.xfail(said)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Put the result on the report, as text, since only builtin types cross from xdist's workers."""
    report = yield
    if case := case_of(item):
        result = item.stash.get(RESULT, None) if call.when != "teardown" else None
        if call.excinfo and (result is None or call.excinfo.errisinstance(Exception)):
            cause = f"{call.excinfo.typename}: {one_line(call.excinfo.value)}"
            result = case.result("not_run" if report.skipped else "error", cause)
        if result:
            report.listcount_result = result.model_dump_json()  # type: ignore[attr-defined]
    return report
