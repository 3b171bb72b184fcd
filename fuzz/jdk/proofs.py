"""Proves what C2 compiled for a batch's programs."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ...hotspot.dumps.calibration import Calibration, calibrate
from ...hotspot.dumps.conversion import to_nmethod
from ...hotspot.dumps.printed import Printed
from ...hotspot.dumps.saved import encode_dump
from ...hotspot.live.recorder import Recording
from ...oracles.rules import Rule
from ..failure import Failure
from ..proving import Extras, Proof, proof_of
from ..registry import AXIOMS
from .symptom import DUMP, Symptom

_PARTICULARS = re.compile(r"^at \S+, | at \S+| \(since .*|, with its counter.*| of \d+")


class Proved(NamedTuple):
    program: str
    printed: Printed
    calibration: Calibration
    proof: Proof

    @property
    def method(self) -> str:
        return self.printed.name.rpartition("::")[2]

    def symptoms(self) -> Iterator[Symptom]:
        return map(self._symptom, self.proof.failures)

    def _symptom(self, failure: Failure) -> Symptom:
        """Refutations are taken for one bug if they say the same, of code for the same barriers."""
        barriers = "" if failure.rule is Rule.POLL_DISTANCE else f" under {self.proof.collector}"
        cause = _PARTICULARS.sub("", failure.detail) + barriers
        # The class's number depends on the program's place in its batch.
        detail, *story = (text.replace(f"{self.program}$UnderTest::", "") for text in (failure.detail, *failure.story))
        logs = {DUMP: encode_dump(self.calibration, self.printed)}
        return Symptom(failure.rule, detail, self.method, cause, logs, story=tuple(story), is_refutation=True)


def prove_recorded(recordings: Sequence[Recording], rules: Container[Rule], barriers: bool = False) -> Iterator[Proved]:
    """One at a time, as they are asked for."""
    for recording in recordings:
        calibration = calibrate(recording, recording.vm)
        for printed in recording if calibration.collector in AXIOMS else ():
            proof = proof_of(to_nmethod(printed, calibration), Extras(barriers), rules)
            yield Proved(printed.name.partition("$")[0], printed, calibration, proof)
