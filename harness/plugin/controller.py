"""The process that the user started: it gets the evidence, gathers the rows and writes the report."""

import os
import shutil
from collections.abc import Generator
from typing import Any

import pytest

from listcount.errors import InputError, one_line
from listcount.plugin.options import path_option
from listcount.plugin.planning import plan
from listcount.plugin.publishing import Publisher
from listcount.plugin.resolving import resolve, site_of
from listcount.plugin.run import RUN, Run
from listcount.plugin.supplying import supply


@pytest.hookimpl(tryfirst=True)  # before pytest-html reads its options
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "claim: a claim of the paper, set by @listcount.claim")
    if hasattr(config, "workerinput"):
        config.stash[RUN] = Run.model_validate_json(config.workerinput["listcount"])
        return
    config.pluginmanager.register(Controller(config))
    if not only_lists(config) and not config.option.plan:
        if not config.option.compute_only:
            open_report(config)
        config.pluginmanager.register(Publisher(config))


def only_lists(config: pytest.Config) -> bool:
    listing = ("help", "markers", "collectonly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")
    return any(config.getoption(name, False) for name in listing)


def open_report(config: pytest.Config) -> None:
    out = path_option(config, "out")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(f"--out: {out} cannot be made a folder: {error.strerror}.") from None
    if not os.access(out, os.W_OK):
        raise pytest.UsageError(f"--out: {out} cannot be written.")
    config.option.htmlpath = config.option.htmlpath or str(out / "report.html")
    config.option.self_contained_html = True


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.supplied = only_lists(config)

    @pytest.hookimpl(tryfirst=True)  # before xdist starts the workers
    def pytest_sessionstart(self) -> None:
        try:
            self.site = site_of(self.config)
            self.run = self.config.stash[RUN] = resolve(self.config)
        except InputError as error:
            raise pytest.UsageError(error) from None
        self.config.add_cleanup(lambda: shutil.rmtree(self.run.scratch, ignore_errors=True))

    def pytest_report_header(self) -> str:
        return f"listcount: {', '.join(self.run.chosen)} at size {self.run.study.size}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["listcount"] = self.run.model_dump_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        """No test is handed to a worker until this returns."""
        self.supply()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        collected = not session.testsfailed or self.config.option.continue_on_collection_errors
        if collected and not self.config.pluginmanager.has_plugin("dsession"):
            self.supply()
        return (yield)

    def supply(self) -> None:
        if not self.supplied:
            self.supplied = True
            try:
                if self.config.option.plan:
                    self.say("\n".join(["", *plan(self.run, self.site)]))
                else:
                    self.run.send_supplies(supply(self.run, self.site, self.say))
            except OSError as error:  # such as a full disk
                pytest.exit(f"{one_line(error)}. Finished answers are kept.", pytest.ExitCode.TESTS_FAILED)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.config.option.plan and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def say(self, line: str) -> None:
        if terminal := self.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(line)
            terminal.flush()
