"""For each access to a reference slot: is its barrier there and, if not, what makes up for it?

This explains a proof and is no part of it. A barrier is known by its slow path, and belongs to the nearest access of
the same slot. Within an epoch, the same slot has the same address term.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...model.nmethod.decode import Reg
from .executor import Executor
from .invariants import Proposal
from .path import LOAD_BARRIER, POST_BARRIER, PRE_BARRIER, PREVIOUS_VALUE, Sighting
from .terms import Term


class Site(NamedTuple):
    pc: int
    access: str  # load, store or atomic
    holder: str | None  # the type of the slot's object
    slot_offset: int | None  # None for an element
    barrier: str
    is_kept: bool
    justification: str = ""
    justified_at: int | None = None


def barrier_sites(executor: Executor, proposal: Proposal) -> list[Site]:
    order = {pc: number for number, pc in enumerate(executor.flow.order)}
    sightings = {(s.pc, s.what): s for _, segment in proposal.values() for s in segment.findings.sightings}
    return sorted(_Sites(executor, sorted(sightings.values(), key=lambda s: order[s.pc])).all())


class _Sites:
    def __init__(self, executor: Executor, sightings: list[Sighting]) -> None:
        self.instructions, self.axioms = executor.flow.instructions, executor.axioms
        self.sightings = sightings
        self.by_slot: defaultdict[Term | None, list[Sighting]] = defaultdict(list)
        self.kept: set[tuple[int, str]] = set()
        own_loads = self._barriers_own_loads()
        self.accesses = [s for s in sightings if s.what == "store" or self._is_programs_load(s, own_loads)]
        for sighting in sightings:
            if sighting.base is None or sighting in self.accesses:
                self.by_slot[sighting.address].append(sighting)
        for barrier in (s for s in sightings if s.base is None):
            self.kept.update((access.pc, barrier.what) for access in self._served_by(barrier))

    def _barriers_own_loads(self) -> set[int]:
        healed = {s.value.origin for s in self.sightings if s.what == LOAD_BARRIER}
        logged = {s.value.origin for s in self.sightings if s.what in (PRE_BARRIER, PREVIOUS_VALUE)}
        return logged | healed if self.axioms.tests_colours else logged - healed  # that slow path loads again

    def _is_programs_load(self, sighting: Sighting, own_loads: set[int]) -> bool:
        instruction = self.instructions[sighting.pc]
        is_move = instruction.mnemonic == "mov" and isinstance((instruction.operands or [None])[0], Reg)
        return sighting.what == "load" and sighting.pc not in own_loads and is_move

    def _served_by(self, barrier: Sighting) -> Iterator[Sighting]:
        same_slot = self.by_slot[barrier.address] if barrier.address else []
        here = same_slot.index(barrier) if same_slot else 0
        if barrier.what == LOAD_BARRIER:
            candidates = [s for s in reversed(same_slot[:here]) if s.what == "load"]
            exact = [s for s in self.accesses if s.pc == barrier.value.origin]
        else:
            candidates = [s for s in same_slot[here:] if s.what == "store"] * (barrier.what != POST_BARRIER)
            is_its = (lambda s: s.pc == barrier.value.origin) if barrier.what == POST_BARRIER else self._logs(barrier)
            exact = [s for s in self.accesses if s.what == "store" and is_its(s)]
        yield from exact or candidates[:1]

    def _logs(self, barrier: Sighting) -> Callable[[Sighting], bool]:
        """An atomic logs the value that it expects or finds."""
        return lambda store: self._name(store) == "atomic" and store.value.origin == barrier.value.origin

    def _name(self, access: Sighting) -> str:
        return access.what if self.instructions[access.pc].mnemonic == "mov" else "atomic"

    def all(self) -> Iterator[Site]:
        for access in self.accesses:
            assert access.base
            name, slot = self._name(access), (access.base.type, access.offset)
            for barrier in self.axioms.barriers_of(name):
                if (access.pc, barrier) in self.kept:
                    yield Site(access.pc, name, *slot, barrier, True)
                else:
                    yield Site(access.pc, name, *slot, barrier, False, *self._justification(access, barrier))

    def _justification(self, access: Sighting, barrier: str) -> tuple[str, int | None]:
        assert access.base
        same_slot = self.by_slot[access.address]
        for earlier in reversed(same_slot[: same_slot.index(access)] if barrier != POST_BARRIER else []):
            dominates = access.assumptions.shared_with(earlier.assumptions) is earlier.assumptions
            if earlier.base and dominates and (earlier.what == "store" or barrier in (LOAD_BARRIER, PRE_BARRIER)):
                return f"the {self._name(earlier)}", earlier.pc
        if barrier == POST_BARRIER and access.value.is_null:
            return "its value being null", None
        if access.is_new:
            return "the allocation", access.base.origin
        return "its uses, which need none" if access.what == "load" else "what is known on its paths", None
