"""Starting the Session, and having it compute before the first claim is judged."""

import os
import shutil
import tempfile
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from listcount.declare import model_fixtures_in
from listcount.errors import InputError, one_line
from listcount.paths import FIXTURES, import_file
from listcount.plugin.options import executor_of, options_of, path_option
from listcount.plugin.reporting import Reporter
from listcount.plugin.state import STATE, State
from listcount.run.catalog import EvidenceStore
from listcount.run.models import described
from listcount.run.session import Session
from listcount.run.settings import Settings, resolve


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not config.option.list_evidence:
        return None
    try:
        print(EvidenceStore(path_option(config, "evidence")))
    except InputError as error:
        raise pytest.UsageError(error) from None
    return pytest.ExitCode.OK


@pytest.hookimpl(tryfirst=True)  # before pytest-html reads its options
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "claim: set on each test that @listcount.claim makes")
    config.args += [path for path in config.option.claims if path not in config.args]
    register_fixtures(config)
    if hasattr(config, "workerinput"):
        settings = Settings.model_validate_json(config.workerinput["listcount"])
        assert settings.scratch
        config.stash[STATE] = State(Session(settings), settings.scratch)
        return
    config.pluginmanager.register(Controller(config))
    if not only_lists(config) and not config.option.plan:
        if not config.option.compute_only:
            open_report(config)
        config.pluginmanager.register(Reporter(config))


def own_model_fixtures(config: pytest.Config) -> dict[str, Any]:
    """From each conftest.py, and each file given with -p."""
    modules = [plugin for _, plugin in config.pluginmanager.list_name_plugin() if isinstance(plugin, ModuleType)]
    return {name: function for module in modules for name, function in model_fixtures_in(module).items()}


def register_fixtures(config: pytest.Config) -> None:
    functions = model_fixtures_in(import_file(FIXTURES / "models.py")) | own_model_fixtures(config)
    fixtures = import_file(FIXTURES / "evidence.py")
    vars(fixtures).update(
        {name: pytest.fixture(function, scope="session", name=name) for name, function in functions.items()}
    )
    config.pluginmanager.register(fixtures)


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
    """The hooks of the process that the user started."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.computed = only_lists(config)

    @pytest.hookimpl(tryfirst=True)  # before xdist starts the workers
    def pytest_sessionstart(self) -> None:
        config, scratch = self.config, Path(tempfile.mkdtemp(prefix="listcount-"))
        config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
        try:
            defined = {name: described(name, function) for name, function in own_model_fixtures(config).items()}
            session = Session(resolve(options_of(config), defined, scratch), executor_of(config))
        except InputError as error:
            raise pytest.UsageError(error) from None
        self.state = config.stash[STATE] = State(session, scratch)

    def pytest_report_header(self) -> str:
        settings = self.state.session.settings
        return f"listcount: {', '.join(settings.chosen)} at size {settings.size_name}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["listcount"] = self.state.session.settings.model_dump_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        """No test is handed to a worker until this returns."""
        if not self.computed:
            self.state.receive_cases()
            self.compute()
            self.state.send_status()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        collected = not session.testsfailed or self.config.option.continue_on_collection_errors
        if collected and not self.computed and not self.config.pluginmanager.has_plugin("dsession"):
            self.compute()
        return (yield)

    def compute(self) -> None:
        self.computed = True
        try:
            if self.config.option.plan:
                self.say("\n".join(["", *self.state.session.plan()]))
            else:
                self.state.session.compute(self.say)
        except OSError as error:  # such as a full disk
            pytest.exit(f"{one_line(error)}. Finished answers are kept.", pytest.ExitCode.TESTS_FAILED)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.config.option.plan and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def say(self, line: str) -> None:
        if terminal := self.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(line)
            terminal.flush()
