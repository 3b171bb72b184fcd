"""Faults in what compiled code owes the runtime: saved registers, oop maps, guards and tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..compiler import instructions as ops
from ..compiler.emitter import Emitter
from ..compiler.graph import Node
from ..compiler.oop_maps import OopMapBuilder
from ..compiler.stub_calls import StubCalls
from ..nmethod import NMethod, OopMap
from ..nmethod.locations import XMM0, Location
from .fault import Fault


class StubDropsLiveRegister(StubCalls):
    """The stub's save set misses a register class, as ZGC's did on PPC64 in JDK-8290082."""

    def live_registers(self, node: Node) -> Iterable[Location]:
        return [register for register in super().live_registers(node) if register < XMM0]


class EntryBarrierSkipped(Emitter):
    """A method that calls no other gets no entry barrier, as if it could hold no stale oop."""

    def needs_entry_barrier(self) -> bool:
        return any(node.op is ops.call for node in self.graph.nodes())


class DerivedPointerUnmapped(OopMapBuilder):
    """Oop maps list bases, but not the pointers derived from them."""

    def oop_map(self, copies: Iterable[tuple[Node, Location]]) -> OopMap:
        return super().oop_map(copies)._replace(derived=())


class NullCheckUnlisted(Emitter):
    """The null-check table is lost, so a null base kills the VM instead of throwing."""

    def run(self) -> NMethod:
        return replace(super().run(), null_checks={})


FAULTS = (
    Fault("stub-drops-live-register", StubDropsLiveRegister),
    Fault("entry-barrier-skipped", EntryBarrierSkipped),
    Fault("derived-pointer-unmapped", DerivedPointerUnmapped),
    Fault("null-check-unlisted", NullCheckUnlisted),
)
