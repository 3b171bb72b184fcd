"""How an oracle follows a run."""

from __future__ import annotations

from typing import Protocol

from ..collectors.collector import Collector
from ..nmethod import NMethod
from .schedule import Event
from .thread import JavaThread, Place, StackRoots


class Observer(Protocol):
    """Any of these may raise, which ends the run."""

    def started(self, thread: JavaThread, collector: Collector, entry: NMethod) -> None: ...

    def instruction(self, pc: int) -> None:
        """This is called before each instruction of an nmethod."""

    def stopped(self, roots: StackRoots) -> None:
        """This is called at each safepoint, before the collector acts."""

    def returned(self, type_: str) -> None:
        """The runtime has finished a call that can stop, or the interpreter a frame."""

    def popped(self, rbp: Place) -> None:
        """The runtime has removed a frame, and has taken rbp from there."""

    def entered_by_osr(self) -> None: ...

    def happened(self, event: Event) -> None: ...
