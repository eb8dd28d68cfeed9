"""Gathering the rows, and handing them to the report, the terminal and the exit status."""

import html
import os
import shlex
import shutil
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest
from pytest_html.basereport import BaseReport
from pytest_metadata.plugin import metadata_key

from listcount.errors import one_line
from listcount.paths import CLAIMS
from listcount.plugin.options import path_option
from listcount.plugin.state import STATE
from listcount.report import figures, files, markdown, page, terminal
from listcount.run.results import Results
from listcount.secrets import public_arguments
from listcount.verdicts.result import ClaimResult


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.judging = not config.option.compute_only
        self.rows: dict[str, ClaimResult] = {}
        self.results: Results | None = None
        self.page = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self.spare_the_last_report()

    def pytest_keyboard_interrupt(self) -> None:
        self.spare_the_last_report()

    def spare_the_last_report(self) -> None:
        """A run with no verdict to give, as after a mistyped -k, writes nothing."""
        for plugin in self.config.pluginmanager.get_plugins() if not self.rows else ():
            if isinstance(plugin, BaseReport):
                self.config.pluginmanager.unregister(plugin)

    def pytest_sessionstart(self) -> None:
        # pytest-metadata copies CI variables, which can hold credentials, and pytest-html shows them unescaped.
        metadata = self.config.stash[metadata_key]
        kept = {key: value for key, value in metadata.items() if key not in os.environ}
        metadata.clear()
        metadata.update({html.escape(k): html.escape(v) if isinstance(v, str) else v for k, v in kept.items()})

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        if case := self.config.stash[STATE].cases.get(crashitem):
            report.listcount_result = case.result("error", "The worker process died.").model_dump_json()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if row := row_of(report):
            self.rows[report.nodeid] = row

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """A fault in the harness is an error, never a failed claim."""
        return ("error", "E", "ERROR") if (row := row_of(report)) and row.verdict == "error" else None

    @pytest.hookimpl(wrapper=True, trylast=True)  # after the tests, before pytest-html and the terminal summary
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
        self.results = results = self.gather(finished=exitstatus != pytest.ExitCode.INTERRUPTED)
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not self.judging and results.models:
            session.exitstatus = pytest.ExitCode.OK
        if session.exitstatus == pytest.ExitCode.OK and results.problems:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        out = path_option(self.config, "out")
        if self.rows:
            with self.writing(session, results):
                files.write(results, out)
                markdown.write(results, out / "summary.md", os.environ.get("GITHUB_STEP_SUMMARY"))
                self.page = page.render(results, figures.save(results, out / "figures"))
        with self.writing(session, results):
            yield
            if self.rows:
                with suppress(shutil.SameFileError):  # unless --html chose another place
                    shutil.copyfile(Path(self.config.option.htmlpath).expanduser(), out / "report.html")

    @contextmanager
    def writing(self, session: pytest.Session, results: Results) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if (
                problem := f"The report could not be written: {error.strerror or one_line(error)}."
            ) not in results.problems:
                results.problems.append(problem)
            self.page, session.exitstatus = self.page or html.escape(problem), pytest.ExitCode.TESTS_FAILED

    def gather(self, finished: bool) -> Results:
        state = self.config.stash[STATE]
        settings, rows = state.session.settings, [self.rows[nodeid] for nodeid in state.cases if nodeid in self.rows]
        # What the defaults chose depends on this machine, so the command spells it out.
        implied = [] if settings.named else [f"--models={','.join(settings.chosen)}"]
        implied += [] if self.config.option.size else [f"--size={settings.size_name}"]
        typed = getattr(self.config.option, "typed", ["pytest", *self.config.invocation_params.args])
        command = shlex.join(public_arguments(typed + implied))
        return state.session.results(rows, command, self.selection(), self.judging, finished)

    def selection(self) -> list[str]:
        """The options and paths that left some claims out."""
        option, here = self.config.option, self.config.invocation_params.dir
        whole = any(CLAIMS.is_relative_to((here / path).resolve()) for path in self.config.args)
        found = [f"{flag} {value}" for flag, value in (("-k", option.keyword), ("-m", option.markexpr)) if value]
        found += [f"--{flag}={path}" for flag in ("deselect", "ignore") for path in getattr(option, flag) or ()]
        return found + ["--last-failed"] * getattr(option, "lf", False) + ([] if whole else self.config.args)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.results:
            terminalreporter.write_sep("=", "verdicts" if self.judging else "evidence")
            verbose, width = self.config.get_verbosity() > 0, self.config.get_terminal_writer().fullwidth
            for line, colour in terminal.summary(self.results, verbose, width):
                terminalreporter.write_line(line, **({colour: True} if colour else {}))

    def pytest_html_report_title(self, report: Any) -> None:
        report.title = page.TITLE

    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        prefix.append(self.page)

    def pytest_html_results_table_row(self, report: pytest.TestReport, cells: list[str]) -> None:
        cells[1] = f'<td class="col-testId">{html.escape(report.nodeid)}</td>'  # it holds the model's name


def row_of(report: pytest.TestReport) -> ClaimResult | None:
    return ClaimResult.model_validate_json(text) if (text := getattr(report, "listcount_result", None)) else None
