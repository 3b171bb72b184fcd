"""A cause is what a campaign knows of one bug. By it, later failures are recognized as that bug."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(slots=True)
class Cause:
    """Holds what the reduced failures of one bug have shown. It is stored, so its fields are a format."""

    kind: str  # only failures of one kind can share a cause
    collectors: frozenset[str]
    cures: frozenset[str]  # switches without which it does not fail
    traits: frozenset[str]  # its symptoms in the model, or the shape of its loops on a JDK
    # What its programs need, such as an atomic. A stored cause may lack this, and is then worked out from its case.
    operations: frozenset[str] | None = None
    blamed: frozenset[str] = frozenset()  # in the model: the optimizations that any of its failures needed
