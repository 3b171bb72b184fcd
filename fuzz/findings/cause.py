"""A cause is what a campaign knows of one bug. By it, later failures are recognized as that bug."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(slots=True)
class Cause:
    """Holds what all the reduced failures of one bug have in common. It is stored, so its fields are a format."""

    kind: str  # only failures of one kind can share a cause; the model has a single kind, which is empty
    collectors: frozenset[str]
    cures: frozenset[str]  # switches without which it does not fail
    traits: frozenset[str]  # the rules that it breaks in the model, or the shape of its loops on a JDK
    absorbed: int = 0  # reductions that led to this cause again
    guesses_left: int = 0  # unexplained failures to take for this one, before the next is reduced

    def confirm(self) -> None:
        """Doubles the number of guesses, so that reducing one frequent bug does not take all of a campaign's time."""
        self.guesses_left, self.absorbed = 2**self.absorbed - 1, self.absorbed + 1

    def stop_guessing(self) -> None:
        """A new build may have a new bug that looks like this one."""
        self.guesses_left = self.absorbed = 0

    def takes_a_guess(self) -> bool:
        """Uses up one guess, if any is left."""
        if self.guesses_left <= 0:
            return False
        self.guesses_left -= 1
        return True
