"""A path condition: all that is known to hold on a path."""

from __future__ import annotations

from collections.abc import Iterator

from . import terms as t
from .terms import Term


class Assumptions:
    """Paths share the links of their common start. Iterating gives the latest term first."""

    __slots__ = ("depth", "earlier", "made", "term")

    def __init__(self, term: Term = t.TRUE, earlier: Assumptions | None = None) -> None:
        self.term, self.earlier, self.made = term, earlier, t.now()
        self.depth: int = earlier.depth + 1 if earlier else 0

    def __iter__(self) -> Iterator[Term]:
        link = self
        while link.earlier:
            yield link.term
            link = link.earlier

    def shared_with(self, other: Assumptions) -> Assumptions:
        link = self
        while link is not other:
            if link.depth < other.depth:
                link, other = other, link
            link = link.earlier or other
        return link
