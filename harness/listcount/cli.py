"""The `listcount` command: `pytest claims/`, from any folder."""

import shlex
import sys
from pathlib import Path

import pytest

from listcount.paths import CLAIMS, PACKAGE, THRESHOLDS


def main() -> int:
    arguments = sys.argv[1:]
    if arguments == ["--show-thresholds"]:
        sys.stdout.buffer.write(THRESHOLDS.read_bytes())
        return 0
    # The folder may be another project, whose pytest settings and conftest.py are not meant for us.
    settings = {"testpaths": CLAIMS, "pythonpath": Path.cwd()}
    ours = ["-c", str(PACKAGE / "pytest.ini"), f"--rootdir={Path.cwd()}", "--noconftest"]
    ours += [f"--override-ini={key}={shlex.quote(str(path))}" for key, path in settings.items()]
    return pytest.main([*ours, "-p", "listcount.plugin", *arguments], plugins=[Typed(arguments)])


class Typed:
    """Tells the report what the user typed."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.typed = ["listcount", *self.arguments]
