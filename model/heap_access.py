"""The seam between the machine and the interpreter, which neither may import from the other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from .nmethod import Resume


class JavaThrow(Exception):
    """A Java exception, by class name. Programs catch none, so it ends the run."""


class HeapAccess(Protocol):
    """
    A heap as the interpreter sees it. References are opaque, None is null, and two references
    to one object are equal. A slot is the number of a field or element.
    """

    @property
    def mirror(self) -> Any: ...
    def load(self, reference: Any, slot: int) -> Any: ...
    def store(self, reference: Any, slot: int, value: Any) -> None: ...
    def length(self, reference: Any) -> int: ...
    def allocate(self, type_: str, length: int) -> Any: ...
    def contents(self, reference: Any) -> tuple[str, Sequence[Any]]:
        """The object's type and the value of each slot."""


class Resumer(Protocol):
    def resume(
        self, heap: HeapAccess, method: str, site: int, at: Resume, variables: dict[str, Any], result: Any
    ) -> Any:
        """Finishes a deoptimized frame and returns its result. `result` is that of the call at `site`."""
