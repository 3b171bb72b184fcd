"""Checks every rule at every instruction of one run, and stops at the first that is broken.

Each register and stack slot carries a tag: data, a pointer with its origin, or junk. A call or
stub turns the registers that it may destroy into junk, and a safepoint does the same to every
pointer that the oop maps leave out, whether or not the collector then moves its object. Copying
junk is harmless; letting it reach something that Java can see breaks a rule. Whether an oop has
had the barrier it needs is asked of the collector's real state, so only an actual bad oop counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...model.collectors.collector import Collector
from ...model.machine.schedule import Event
from ...model.machine.thread import JavaThread, Place, StackRoots
from ...model.memory import PAGE_SIZE
from ...model.nmethod import PRIMITIVES, NMethod, Routine
from ...model.nmethod import locations as loc
from ...model.nmethod.decode import Instruction, Mem
from ...model.nmethod.flow import Flow
from ..rules import Rule
from .barrier_rules import BarrierRules, Broken
from .dataflow import propagate
from .shadow import DATA, Shadow

_ARGUMENTS = {
    Routine.LOAD_BARRIER: (loc.RDI, loc.RSI),
    Routine.WRITE_BARRIER: (loc.RDI,),
    Routine.SATB_ENQUEUE: (loc.RDI,),
    Routine.NEW_INSTANCE: (loc.RSI,),
    Routine.NEW_ARRAY: (loc.RSI, loc.RDX),
}


class Tracer:
    def __init__(
        self, nmethods: Sequence[NMethod], rules: Callable[[Any], BarrierRules[Any]], max_instructions: int
    ) -> None:
        self._flows = {nmethod.base: Flow(nmethod) for nmethod in nmethods}
        self._make_rules, self._max_instructions = rules, max_instructions
        self._trips: dict[int, int] = {}  # loop header -> arrivals since the last poll
        self.instructions = 0
        self.history: list[tuple[int, Event, str]] = []  # (pc, event, the phase after it)
        self.shadow: Shadow

    def started(self, thread: JavaThread, collector: Collector, entry: NMethod) -> None:
        self.shadow = shadow = Shadow(thread, self._make_rules(collector), entry)
        shadow.tags.update(dict.fromkeys((loc.RSP, loc.RBP, loc.R15), DATA))
        types = entry.signature.parameters if entry.signature else ()
        shadow.tags.update(zip(loc.argument_locations(types), map(shadow.typed, types), strict=True))

    def happened(self, event: Event) -> None:
        self.history.append((self.shadow.pc, event, self.shadow.collector.phase))

    def stopped(self, roots: StackRoots) -> None:
        for frame in roots.frames:
            self._require_disarmed(frame.nmethod, "is on the stack at a safepoint")
        self.shadow.safepoint(roots)

    def returned(self, type_: str, rbp: Place) -> None:
        shadow = self.shadow
        shadow.tags[loc.RBP] = shadow.tag(rbp)
        shadow.clobber(loc.JAVA_CLOBBERS)
        shadow.tags[loc.result_register(type_)] = shadow.typed(type_)

    def instruction(self, pc: int) -> None:
        shadow = self.shadow
        nmethod = shadow.nmethod = shadow.thread.code.at(pc)
        flow, previous, shadow.pc = self._flows[nmethod.base], shadow.pc, pc
        self.instructions += 1
        if self.instructions > self._max_instructions:
            raise Broken(Rule.CRASH, f"the code runs away: it has executed {self._max_instructions:,} instructions")
        if pc not in flow.instructions or flow.instructions[pc].operands is None:
            raise Broken(Rule.CRASH, "control reaches bytes that are no instruction of the compiler's")
        instruction = flow.instructions[pc]
        if pc in flow.loop_headers:
            self._count_trip(flow, previous, pc)
        if pc in nmethod.oop_immediates:
            self._require_disarmed(nmethod, "executes an immediate oop")
        if pc in nmethod.polls:
            self._trips.clear()
            shadow.clobber(())
        elif instruction.mnemonic == "call":
            self._call(nmethod, instruction)
        elif instruction.mnemonic == "ret" or flow.routine(instruction) is Routine.SAFEPOINT_BLOB:
            self._trips.clear()
            result = nmethod.signature.result if nmethod.signature else "void"
            self._hand_over({} if result == "void" else {loc.result_register(result): result}, "is returned")
        elif not (pc in nmethod.null_checks and self._faults(instruction)):
            propagate(shadow, instruction)

    def _faults(self, instruction: Instruction) -> bool:
        for operand in instruction.operands or ():
            if isinstance(operand, Mem):
                self.shadow.use(self.shadow.address_tag(operand), "is used as an address")
                return self.shadow.address(operand) < PAGE_SIZE
        return False

    def _count_trip(self, flow: Flow, previous: int, header: int) -> None:
        if (previous, header) not in flow.back_edges:
            self._trips[header] = 1
        elif not flow.is_cas_retry(previous, header):
            trips = self._trips[header] = self._trips.get(header, 0) + 1
            if trips > flow.nmethod.poll_budget:
                raise Broken(
                    Rule.POLL_DISTANCE, f"a loop starts trip {trips} without a poll; its budget is {trips - 1}"
                )

    def _require_disarmed(self, nmethod: NMethod, what: str) -> None:
        if self.shadow.thread.code.roots[nmethod.base].guard != self.shadow.collector.epoch:
            raise Broken(Rule.ENTRY_BARRIER, f"{nmethod.name} {what} while it is armed")

    def _call(self, nmethod: NMethod, instruction: Instruction) -> None:
        shadow, target = self.shadow, nmethod.call_targets.get(instruction.target or 0)
        if target is None:
            raise Broken(Rule.CRASH, "a call goes to no method or routine")
        if target.signature:
            types = target.signature.parameters
            self._hand_over(dict(zip(loc.argument_locations(types), types, strict=True)), "is passed to a method")
            return
        for register in _ARGUMENTS.get(target.routine, ()):
            shadow.use(shadow.tag(register), f"is passed to {target.name}")
        if target.routine is Routine.ENTRY_BARRIER:
            shadow.clobber(loc.ENTRY_BARRIER_CLOBBERS)
        else:
            shadow.clobber(loc.JAVA_CLOBBERS if instruction.end in nmethod.oop_maps else loc.LEAF_CLOBBERS)
        if target.routine in (Routine.LOAD_BARRIER, Routine.WRITE_BARRIER):
            shadow.tags[loc.RAX] = shadow.pointer()

    def _hand_over(self, values: dict[loc.Location, str], how: str) -> None:
        shadow = self.shadow
        shadow.take_effect()
        for register, type_ in values.items():
            shadow.use(shadow.tag(register), how)
            if type_ not in PRIMITIVES:
                shadow.rules.escape(shadow.registers[register])
        shadow.clobber(loc.JAVA_CLOBBERS - values.keys())
