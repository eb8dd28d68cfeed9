"""A replication suite for "List Counting Failures Are Not One Phenomenon"."""

from typing import TYPE_CHECKING, Any

from listcount.declare import Prompts, claim, model_fixture
from listcount.model import Model

if TYPE_CHECKING:
    from listcount.api import open_evidence, replicate

__all__ = ["Model", "Prompts", "claim", "model_fixture", "open_evidence", "replicate"]


def __getattr__(name: str) -> Any:
    """The API imports the whole harness, which a worker process or a file of models does not need."""
    if name not in __all__:
        raise AttributeError(f"module 'listcount' has no attribute {name!r}")
    from listcount import api

    return getattr(api, name)
