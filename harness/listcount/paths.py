"""Where the shipped claims, fixtures and thresholds are, and importing a file of claims or models."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from listcount.errors import InputError, one_line

PACKAGE = Path(__file__).resolve().parent
# A wheel has them inside the package, and a checkout at its top.
ROOT = PACKAGE if (PACKAGE / "fixtures").is_dir() else PACKAGE.parents[1]
CLAIMS, FIXTURES, THRESHOLDS = ROOT / "claims", ROOT / "fixtures", ROOT / "thresholds.yaml"


def own_environment() -> dict[str, str]:
    """For a process that must run this very code, even if another copy is installed."""
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGE.parent)])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def import_file(path: Path) -> ModuleType:
    """Afresh, so that a notebook sees the file as it is now."""
    name = f"listcount_file_{path.stem}"
    if not (spec := importlib.util.spec_from_file_location(name, path)) or not spec.loader or not path.is_file():
        raise InputError(f"{path} is not a Python file.")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except SyntaxError as error:
        raise InputError(f"{path}: {one_line(error)}.") from None
    return module
