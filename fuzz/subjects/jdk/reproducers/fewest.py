"""Delta debugging of a list."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence


def ever_fewer(items: Sequence[str], suffice: Callable[[list[str]], bool]) -> Iterator[list[str]]:
    """Yields ever shorter lists that suffice. From the last one, no single item can be left out."""
    kept, size = list(items), len(items)
    while size:
        before, start = len(kept), 0
        while start < len(kept):
            if suffice(candidate := kept[:start] + kept[start + size :]):
                yield (kept := candidate)
            else:
                start += size
        if size > 1 or len(kept) == before:
            size = (min(size, len(kept)) + 1) // 2 if size > 1 else 0
