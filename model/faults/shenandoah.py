"""Faults in Shenandoah's barriers."""

from __future__ import annotations

from ..collectors.shenandoah import EVACUATION
from ..collectors.shenandoah_brooks import TRAVERSAL
from ..compiler import instructions as ops
from ..compiler.barriers.gc_state_tests import GcStateMerging
from ..compiler.barriers.shenandoah_brooks import ShenandoahBrooksBarriers
from ..compiler.barriers.shenandoah_lrb import ShenandoahLrbBarriers
from ..compiler.graph import Block, Effect, Node, Op
from ..compiler.graph_kit import NEVER_NULL
from ..machine.runtime_heap import RuntimeHeap
from .fault import BROOKS, LRB, SHENANDOAH, Fault


class StableTestWrongBit(ShenandoahBrooksBarriers):
    """The heap counts as stable whenever nothing is being evacuated, though forwarded objects may remain."""

    def unstable_bits(self) -> int:
        return EVACUATION | TRAVERSAL


class AcmpTrustsConstant(ShenandoahBrooksBarriers):
    """`==` gets no barrier if one side is an object constant, though the other may be a from-space copy."""

    def needs_acmp_barrier(self, left: Node, right: Node) -> bool:
        return super().needs_acmp_barrier(left, right) and ops.oop_constant not in (left.op, right.op)


class CasNotRetried(ShenandoahBrooksBarriers):
    """A CAS that finds another copy of the expected object just fails."""

    def compare_and_swap(self) -> Op:
        return ops.compare_and_swap


class SatbSkipsExchange(ShenandoahBrooksBarriers):
    """An exchange does not log what it overwrites, as if having it in a register were enough."""

    def logs_previous_value(self, access: Node) -> bool:
        return super().logs_previous_value(access) and access.op is not ops.exchange


class MergedAcrossPoll(GcStateMerging):
    """A load of gc-state is shared up to the next call, and so across polls and allocations."""

    def may_change_gc_state(self, node: Node) -> bool:
        return node.op.effect is Effect.CALL


class MergeDropsNullCheck(GcStateMerging):
    """A load below a merged test comes to depend on that test alone, and can then run before its null check."""

    def control_below(self, gc_state: Node, load: Node) -> tuple[Node, ...]:
        return (*(guard for guard in load.control if guard.op is not ops.null_check), gc_state)


class WeakLoadUsesStrongTest(ShenandoahLrbBarriers):
    """A weak load skips its barrier if nothing is forwarded, and so sees dead referents in a cycle that moves none."""

    def weak_bits(self) -> int:
        return self.unstable_bits()


class NullTestSkipsWeakBarrier(ShenandoahLrbBarriers):
    """`barrier(x) == null` becomes `x == null` also for the barrier that turns a dead referent into null."""

    def keeps_nullness(self, barrier: Node) -> bool:
        return True


class PreviousTypedAsNew(ShenandoahLrbBarriers):
    """The overwritten value gets the new one's type. If that is never null, the filter goes and null is logged."""

    def previous_may_be_null(self, access: Node) -> bool:
        return access.op is not ops.store or access.inputs[0].op not in NEVER_NULL


class KeepAliveFloats(ShenandoahLrbBarriers):
    """A referent's logging is not pinned, and sinks to its first use or the block's end, past any safepoint."""

    def place_keep_alive(self, barrier: Node, block: Block) -> None:
        position = block.nodes.index(barrier)
        block.nodes.remove(barrier)
        while position < len(block.nodes) - 1:
            below = block.nodes[position]
            if below.op is not ops.watch and barrier.inputs[0] in below.inputs:
                break
            position += 1
        block.nodes.insert(position, barrier)


class DeoptSkipsBarrier(RuntimeHeap):
    """Deoptimization hands the interpreter what the frame holds, which may be a from-space oop."""

    def from_frame(self, oop: int) -> int:
        return oop


FAULTS = (
    Fault("stable-test-wrong-bit", StableTestWrongBit, None, (BROOKS,)),
    Fault("acmp-trusts-constant", AcmpTrustsConstant, None, (BROOKS,)),
    Fault("cas-not-retried", CasNotRetried, None, (BROOKS,)),
    Fault("satb-skips-exchange", SatbSkipsExchange, None, (BROOKS,)),
    Fault("gc-state-merged-across-poll", MergedAcrossPoll, None, SHENANDOAH),
    Fault("merge-drops-null-check", MergeDropsNullCheck, "JDK-8342496", (LRB,)),
    Fault("weak-load-uses-strong-test", WeakLoadUsesStrongTest, "JDK-8263427", (LRB,)),
    Fault("null-test-skips-weak-barrier", NullTestSkipsWeakBarrier, "JDK-8254314", (LRB,)),
    Fault("previous-typed-as-new", PreviousTypedAsNew, "JDK-8313248", (LRB,)),
    Fault("keep-alive-floats", KeepAliveFloats, "JDK-8242115", (LRB,)),
    Fault("deopt-skips-barrier", DeoptSkipsBarrier, "JDK-8306734", (LRB,), analogue=True),
)
