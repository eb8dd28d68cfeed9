"""Turning each claim into one test for each model that it applies to."""

from typing import Any

import pytest

from listcount.errors import suggest
from listcount.plugin.cases import cases_of
from listcount.plugin.run import RUN, Order
from listcount.prompts.protocol import Corpora
from listcount.recipes.book import with_needs
from listcount.verdicts.rows import Case


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not (mark := metafunc.definition.get_closest_marker("claim")):
        return
    name, run = metafunc.function.__name__, metafunc.config.stash[RUN]
    if "expect" not in metafunc.fixturenames:
        pytest.fail(f"{name} is a claim, so it must use the `expect` fixture.", pytrace=False)
    for model in (*mark.kwargs["over"], *mark.kwargs["across"]):
        if model not in run.models:
            pytest.fail(f"{name} names {model}, which is no model fixture. {suggest(model, run.models)}", pytrace=False)
    cases = cases_of(metafunc.function, run, metafunc.config.option.extend, **mark.kwargs)
    metafunc.parametrize("case", cases, ids=["+".join(case.models) for case in cases])


def case_of(item: pytest.Item) -> Case | None:
    params: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
    return case if isinstance(case := params.get("case"), Case) else None


def order_of(item: pytest.Item, case: Case) -> Order:
    fixtures = () if case.undefined else getattr(item, "fixturenames", ())
    return Order(
        case=case, recipes=with_needs(fixtures), corpora=[one for one in Corpora.model_fields if one in fixtures]
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Drop the placeholder that pytest makes for a claim with no model."""
    items[:] = [item for item in items if case_of(item) or not item.get_closest_marker("claim")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    orders = {item.nodeid: order_of(item, case) for item in session.items if (case := case_of(item))}
    session.config.stash[RUN].send_orders(orders)
    if session.config.option.compute_only or session.config.option.plan:
        session.items.clear()
