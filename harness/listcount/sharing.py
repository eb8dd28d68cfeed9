"""Letting several experiments, each written as a plain loop, share a model's forward passes.

Each runs as a Task until it has to wait for replies. When all of them wait, one pass serves them all.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from greenlet import getcurrent, greenlet

Pass = Callable[[], None]


class Task(greenlet):  # type: ignore[misc]
    """Only one runs at a time, so they need no locks."""


def wait_for(one_pass: Pass) -> None:
    """Outside a Task, it just runs the pass."""
    if isinstance(task := getcurrent(), Task) and task.parent:
        task.parent.switch(one_pass)
    else:
        one_pass()


def advance(tasks: Collection[Task]) -> list[Task]:
    """Runs passes until some tasks have ended, and gives those. A failure reaches them all, so that they can save."""
    try:
        while True:
            awaited = {task.switch() for task in tasks}
            if ended := [task for task in tasks if task.dead]:
                return ended
            for one_pass in awaited:
                one_pass()
    except BaseException as failure:
        for task in filter(None, tasks):  # those that have started and not ended
            with suppress(BaseException):
                task.throw(failure)
        raise
