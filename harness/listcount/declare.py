"""What users write: @model_fixture, @claim, and Prompts of their own."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeVar

from listcount.model import Model

Stage = Literal["base", "sft", "dpo", "final"]
Test = TypeVar("Test", bound=Callable[..., None])


def model_fixture(function: Callable[[], Model]) -> Callable[[], Model]:
    """Make a function of no arguments a fixture, and its name a value for --models."""
    function.is_model_fixture = True  # type: ignore[attr-defined]
    return function


def model_fixtures_in(module: ModuleType) -> dict[str, Callable[[], Model]]:
    functions = [(name, value) for name, value in vars(module).items() if inspect.isfunction(value)]
    return {name: function for name, function in functions if hasattr(function, "is_model_fixture")}


@dataclass(frozen=True, kw_only=True)
class Prompts:
    """A prompt set of your own. As the default of a claim's argument, it gives that argument the model's answers."""

    ask: str = "default"  # a wording that holds {list}, or the name of a shipped one
    pool: str | Path = "common_words"  # the name of a shipped pool, or a file, relative to the claim's
    separator: str = " "
    lengths: Iterable[int] | None = None  # None: the lattice's


@dataclass(frozen=True)
class Claim:
    """A test, with what @claim said of it."""

    function: Callable[..., None]
    over: tuple[str, ...]
    across: tuple[str, ...]
    stages: tuple[Stage, ...]
    audits: dict[str, Sequence[str]]
    premises: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def id(self) -> str:
        return self.function.__name__.removeprefix("test_")

    @property
    def file(self) -> Path:
        return Path(self.function.__code__.co_filename).resolve()

    @property
    def statement(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def section(self) -> str:
        """The first line of its file's docstring."""
        return str(self.function.__globals__.get("__doc__") or self.file.stem).strip().partition("\n")[0]

    @cached_property
    def arguments(self) -> list[str]:
        """The names of the fixtures that it takes."""
        parameters = inspect.signature(self.function).parameters.values()
        return [parameter.name for parameter in parameters if parameter.default is parameter.empty]

    @cached_property
    def prompts(self) -> dict[str, Prompts]:
        parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters if isinstance(parameter.default, Prompts)}

    @cached_property
    def measures(self) -> set[str]:
        """The names that it passes to `expect`. They are read from its source, to be checked before any long work."""
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(self.function))))
        calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "expect"]
        return {keyword.arg for call in calls for keyword in call.keywords if keyword.arg}


def claim(
    *,
    over: Sequence[str] = (),
    across: Sequence[str] = (),
    stages: Sequence[Stage] = (),
    premises: Sequence[str] = (),
    optional: Sequence[str] = (),
    audits: Sequence[str] | Mapping[str, Sequence[str]] = (),
) -> Callable[[Test], Test]:
    """Mark a test as a claim.

    `over` names the models that it was made about, one at a time; any other model gets it as an extension.
    `stages` turns it to those checkpoints of each model. `across` names models that it compares.
    With several models in one test, evidence comes as a dict by name, in the order given here.
    `premises` names what it takes for granted (see analysis/premises.py). On a model without one, it does not apply.
    `optional` names fixtures that are computed for it only with --extend, and are None unless they are stored.
    `audits` makes it a control of ours for the claims with those ids, outside the paper's tally. As a dict, it names
    the measures, or the keys within them, that bear on each.
    """
    if across and (over or stages):
        raise TypeError("a claim takes `over` or `across`, not both")
    if premises and (across or len(stages) > 1):
        raise TypeError("only a claim about one model at a time takes `premises`")
    bearings = dict(audits) if isinstance(audits, Mapping) else dict.fromkeys(audits, ())

    def mark(function: Test) -> Test:
        declared = Claim(
            function, tuple(over), tuple(across), tuple(stages), dict(bearings), tuple(premises), tuple(optional)
        )
        function.listcount_claim = declared  # type: ignore[attr-defined]
        return function

    return mark


def claim_of(function: object) -> Claim | None:
    found = getattr(function, "listcount_claim", None) if inspect.isroutine(function) else None
    return found if isinstance(found, Claim) else None


def claims_in(module: ModuleType) -> list[Claim]:
    return [found for value in vars(module).values() if (found := claim_of(value))]
