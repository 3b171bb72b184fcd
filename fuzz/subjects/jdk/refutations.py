"""Proves what C2 compiled for a batch's programs."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ....hotspot.protocols.description import JvmDescription
from ....hotspot.record import NMethodRecord
from ....hotspot.recording.recording import Recording
from ....hotspot.saved import encode_nmethods
from ....oracles.rules import Rule
from ...audit.proofs import prove_record
from ...findings.failure import Failure
from ...judging.proving import Extras, Proof
from .failures import DUMP, Symptom

_PARTICULARS = re.compile(r"^at \S+, | at \S+| \(since .*|, with its counter.*| of \d+")


class Proved(NamedTuple):
    program: str
    record: NMethodRecord
    jvm: JvmDescription
    proof: Proof

    @property
    def method(self) -> str:
        return self.record.name.rpartition("::")[2]

    def symptoms(self) -> Iterator[Symptom]:
        return map(self._symptom, self.proof.failures)

    def _symptom(self, failure: Failure) -> Symptom:
        """Refutations are taken for one bug if they say the same, of code for the same barriers."""
        barriers = "" if failure.rule is Rule.POLL_DISTANCE else f" under {self.proof.collector}"
        cause = _PARTICULARS.sub("", failure.detail) + barriers
        # The class's number depends on the program's place in its batch.
        detail, *story = (text.replace(f"{self.program}$UnderTest::", "") for text in (failure.detail, *failure.story))
        logs = {DUMP: encode_nmethods(self.jvm, self.record)}
        return Symptom(failure.rule, detail, self.method, cause, logs, story=tuple(story), is_refutation=True)


def prove_recorded(recordings: Sequence[Recording], rules: Container[Rule], barriers: bool = False) -> Iterator[Proved]:
    """One at a time, as they are asked for."""
    for recording in recordings:
        if jvm := recording.jvm:
            for record in recording:
                yield Proved(
                    record.name.partition("$")[0], record, jvm, prove_record(record, jvm, Extras(barriers), rules)
                )
