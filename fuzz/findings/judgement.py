"""A judgement says whether a case meets its expectation, in the model or on one JDK."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..cases.case import CLEAN
from .tally import Tally


@dataclass(slots=True)
class Judgement:
    passed: bool | None  # None if it does not apply, or there is no verdict
    expected: str | None = None
    broken: tuple[str, ...] = ()
    remark: str | None = None
    is_doubt: bool = False
    tally: Tally = field(default_factory=Tally)  # with the failure that was not expected, if any

    def __str__(self) -> str:
        if self.passed is None:
            return self.remark or ""
        outcome = f"breaks {', '.join(self.broken)}" if self.broken else CLEAN
        if self.expected is None:
            return outcome
        return f"{outcome}, as expected" if self.passed else f"{outcome}, but expects {self.expected}"

    def doubt(self, max_unknown: float = 0, require_proved: bool = True) -> str | None:
        """Returns the reason why the case neither passes nor fails, though it applies."""
        if self.passed and self.tally.unknown_share(require_proved=False) > max_unknown:
            return f"a proof is unknown: {next(iter(self.tally.unknown_reasons))}"
        if self.passed and self.tally.unknown_share(require_proved) > max_unknown:
            return f"a rule is only checked: {next(iter(self.tally.caveats), 'some values have no known type')}"
        return self.remark if self.is_doubt else None
