"""What the hooks share: the Session, and the case of each collected test.

xdist has no channel for these, so with workers they cross as two files in the run's scratch folder.
"""

from dataclasses import dataclass, field
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from listcount.run.session import Session
from listcount.run.status import RunStatus
from listcount.store.files import write_atomically
from listcount.verdicts.result import Case

CASES = TypeAdapter(dict[str, Case])


@dataclass
class State:
    session: Session
    scratch: Path
    cases: dict[str, Case] = field(default_factory=dict)  # by node id

    def require(self, cases: dict[str, Case]) -> None:
        self.cases = cases
        self.session.require(cases.values())

    def send_cases(self) -> None:
        write_atomically(self.scratch / "cases.json", CASES.dump_json(self.cases))

    def receive_cases(self) -> None:
        self.require(CASES.validate_json((self.scratch / "cases.json").read_bytes()))

    def send_status(self) -> None:
        write_atomically(self.scratch / "status.json", self.session.status.model_dump_json().encode())

    def receive_status(self) -> None:
        self.session.adopt(RunStatus.model_validate_json((self.scratch / "status.json").read_bytes()))


STATE = pytest.StashKey[State]()
