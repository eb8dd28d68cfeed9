"""Turning each claim into one test for each of its cases."""

from typing import Any

import pytest

from listcount.declare import claim_of
from listcount.errors import InputError
from listcount.plugin.state import STATE
from listcount.verdicts.result import Case


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if claim := claim_of(metafunc.function):
        try:
            cases = metafunc.config.stash[STATE].session.cases_of(claim, metafunc.fixturenames)
        except InputError as error:
            raise pytest.Collector.CollectError(error) from None
        metafunc.parametrize(
            "case", [pytest.param(case, id="+".join(case.models), marks=pytest.mark.claim) for case in cases]
        )


def case_of(item: pytest.Item) -> Case | None:
    params: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
    return case if isinstance(case := params.get("case"), Case) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Drop the placeholder that pytest makes for a claim with no model."""
    items[:] = [item for item in items if case_of(item) or not claim_of(getattr(item, "function", None))]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    state = session.config.stash[STATE]
    state.require({item.nodeid: case for item in session.items if (case := case_of(item))})
    if hasattr(session.config, "workerinput"):
        state.send_cases()
    if session.config.option.compute_only or session.config.option.plan:
        session.items.clear()
