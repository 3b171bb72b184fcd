"""Faults in G1's barriers."""

from __future__ import annotations

from collections.abc import Callable

from ..compiler.barriers import g1
from ..compiler.barriers.g1 import G1Barriers
from ..compiler.runtime_instructions import ALLOCATIONS
from .fault import G1, Fault


class RegionTestTooCoarse(G1Barriers):
    """The post-barrier takes two neighbouring regions for one."""

    def region_shift(self) -> int:
        return super().region_shift() + 1


class StoreElidesStore(G1Barriers):
    """An earlier store to the slot makes the barriers go, as under ZGC, though its card test was for its own value."""

    def analyze_late(self) -> None:
        self.elide({g1.g1_store: (*ALLOCATIONS, g1.g1_store)})


class BarrierClobbersFlags(G1Barriers):
    """A CAS reads its flags after its store barrier, which is not known to destroy them."""

    def after_compare_and_swap(self, read_flags: Callable[[], None], post_barrier: Callable[[], None]) -> None:
        post_barrier()
        read_flags()


FAULTS = (
    Fault("region-test-too-coarse", RegionTestTooCoarse, None, (G1,)),
    Fault("store-elides-store", StoreElidesStore, None, (G1,)),
    Fault("barrier-clobbers-flags", BarrierClobbersFlags, None, (G1,)),
)
