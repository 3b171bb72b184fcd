"""Executes one segment symbolically: every path from a join to the next joins."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...model.nmethod import Routine
from ...model.nmethod.decode import Instruction, Mem, Reg
from ...model.nmethod.flow import Flow
from ...model.nmethod.locations import R12, R15, RAX, RSP
from ..rules import Rule
from . import calls, semantics
from . import terms as t
from .axioms import DISARMED, Axioms
from .comparisons import decide
from .instructions import execute
from .metadata import pass_class_check
from .path import Findings, Path, Unsupported
from .skipped_trips import Strides, skip_trips
from .state import Kind, State, Value
from .values import POINTERS, address_of

_MOST_DEBTS = 4  # that an invariant carries; each join could double them


class Edge(NamedTuple):
    segment: int
    source: int
    number: int  # among the source's successors
    target: int


class Exit(NamedTuple):
    edge: Edge
    state: State
    polled: bool
    may_have_polled: bool
    cas_succeeds: t.Term


@dataclass(slots=True)
class Segment:
    exits: list[Exit]
    findings: Findings


class Executor:
    def __init__(self, flow: Flow, axioms: Axioms, more_joins: Iterable[int] = ()) -> None:
        self.flow, self.nmethod, self.axioms = flow, flow.nmethod, axioms
        self.skippable: Mapping[int, Strides] = {}  # by header, the loops whose trips a refutation may skip
        building = (pc for pc in flow.order if flow.instructions.get(pc, None) and "rsp" in flow.instructions[pc].text)
        self._frame_begins = next(building, 0)
        self._joins = frozenset((*flow.joins, *more_joins))

    def entry_state(self, *, exact: bool) -> tuple[State, Findings]:
        path = Path(self.nmethod, self.axioms, Findings(), State(exact=exact), self.nmethod.entry)
        calls.enter(path)
        return path.state, path.findings

    def follow(self, edge: Edge, state: State) -> State | None:
        """Executes only the one path of the segment that leads to the edge."""
        way, pc = {edge.source}, edge.source
        while pc != edge.segment:
            way.add(pc := self.flow.predecessors[pc][0])
        exits = self.run(edge.segment, state, way).exits
        return next((exit_.state for exit_ in exits if exit_.edge == edge), None)

    def run(self, start: int, state: State, only: Container[int] | None = None) -> Segment:
        segment = Segment([], Findings())
        pending = [Path(self.nmethod, self.axioms, segment.findings, state.copy(), start)]
        if state.exact and start in self.skippable:
            skip_trips(pending[0].state, self.skippable[start])
        while pending:
            path = pending.pop()
            source = path.pc
            try:
                for number, onward, pc in list(self._step(path)):
                    if pc in self._joins or (pc in self.flow.predecessors and source not in self.flow.predecessors):
                        onward.drop_paid_debts()
                        if not state.exact and (pc in self.flow.loop_headers or len(onward.state.debts) > _MOST_DEBTS):
                            onward.settle_debts()
                        edge = Edge(start, source, number, pc)
                        segment.exits.append(
                            Exit(edge, onward.state, onward.polled, onward.may_have_polled, onward.cas_succeeds)
                        )
                    elif only is None or pc in only:
                        onward.pc = pc
                        pending.append(onward)
            except Unsupported as reason:
                path.give_up(str(reason))
        return segment

    def _step(self, path: Path) -> Iterator[tuple[int, Path, int]]:
        """Yields each way on: its number among the successors, its path and its pc."""
        instruction = self.flow.instructions.get(path.pc)
        if instruction is None:
            raise Unsupported("control reaches bytes that are not a decoded instruction")
        name, successors = instruction.mnemonic, self.flow.successors(path.pc)
        if path.pc in self.nmethod.patched_branches:
            yield from self._patched_branch(path, successors)
        elif name[0] == "j":
            yield from self._jump(path, instruction, successors)
        elif name == "ret":
            if not self._has_return_poll(path.pc):
                what = "a return has no poll, which callers count on"
                is_owed = self.nmethod.by_c2 and not self.nmethod.has_voted_facts
                path.require(Rule.POLL_DISTANCE, t.FALSE, what, doubt=None if is_owed else what)
                if self.axioms.has_stack_watermark and self.nmethod.thread.polling_word is not None:
                    path.require(Rule.STALE_OOP, t.FALSE, "a return has no poll, and its caller's oops may be stale")
            calls.leave(path)
        elif name == "call":
            if (
                self.flow.routine(instruction) is Routine.UNCOMMON_TRAP
                and self.nmethod.by_c2
                and not self.nmethod.scopes
            ):
                self._use_deoptimization_state(path)
            calls.call(path, instruction)
            for number, pc in enumerate(successors):
                onward = path.fork() if len(successors) > 1 else path
                if pc != instruction.end or number:
                    onward.state.values[RAX] = onward.fresh(calls.THROWABLE, primitive=False)
                yield number, onward, pc
        elif successors:
            if path.pc in self.nmethod.polls:
                calls.poll(path, instruction)
            else:
                if len(successors) > 1:
                    is_null = self._base_is_null(path, instruction)
                    yield from _fork(path, is_null, 1, successors[1])
                    if is_null is t.TRUE:
                        return
                    path.state.assume(t.negation(is_null))
                execute(path, instruction)
            yield 0, path, successors[0]

    def _patched_branch(self, path: Path, successors: list[int]) -> Iterator[tuple[int, Path, int]]:
        """Every safepoint has the entry barrier patch it again before the frame goes on."""
        branch = self.nmethod.patched_branches[path.pc]
        path.require(Rule.ENTRY_BARRIER, path.holds(DISARMED, t.ZERO), "a barrier comes before the entry barrier")
        has_bit = self.axioms.has_bit_of(path.state, branch.mask)
        taken = has_bit if branch.jumps_if_set else t.negation(has_bit)
        yield from _fork(path, taken, 1, successors[1])
        yield from _fork(path, t.negation(taken), 0, successors[0])

    def _use_deoptimization_state(self, path: Path) -> None:
        """A dump does not give it. But what a trap's own block spills can be for nothing else."""
        pc = path.pc
        while len(before := self.flow.predecessors.get(pc, [])) == 1 and self.flow.successors(before[0]) == [pc]:
            instruction = self.flow.instructions[pc := before[0]]
            if instruction.mnemonic == "call" or pc in self.nmethod.polls:
                return
            slot = instruction.operands[0] if instruction.operands and "mov" in instruction.mnemonic else None
            if isinstance(slot, Mem) and slot.base == RSP:
                value = path.get((path.state.rsp + slot.displacement, slot.size))
                path.use(Value(value.bits, origin=value.origin, needs=value.needs), "is handed to the interpreter")

    def _has_return_poll(self, pc: int) -> bool:
        poll = (("ja", None), ("cmp", (Reg(RSP, 8), Mem(8, R15, None, 1, self.nmethod.thread.polling_word or 0))))
        for mnemonic, operands in poll:
            before = [self.flow.instructions[source] for source in self.flow.predecessors.get(pc, ())]
            if len(before) != 1 or (before[0].mnemonic, before[0].end) != (mnemonic, pc):
                return False
            if operands and before[0].operands != operands:
                return False
            pc = before[0].pc
        return True

    def _base_is_null(self, path: Path, instruction: Instruction) -> t.Term:
        for operand in instruction.operands or ():
            if isinstance(operand, Mem) and operand.base is not None:
                address = address_of(path, operand)
                path.use(address, "is used as an address")
                if address.taint:  # unrelated to any other junk
                    return t.is_zero(t.variable())
                is_decoded = operand.base == R12 and self.nmethod.heap_base is not None
                register = operand.register_index if is_decoded else operand.base
                return t.is_zero((address.pointee if address.kind in POINTERS else path.get(register or 0)).bits)
        raise Unsupported("the null-check table lists an instruction with no base register")

    def _jump(self, path: Path, instruction: Instruction, successors: list[int]) -> Iterator[tuple[int, Path, int]]:
        name, routine = instruction.mnemonic[1:], self.flow.routine(instruction)
        if path.pc in self.nmethod.jump_tables:
            yield from self._switch(path, instruction, successors)
        elif name == "mp" and successors:
            yield 0, path, successors[0]
        elif name == "mp" and routine in (Routine.SAFEPOINT_BLOB, Routine.RETHROW):
            calls.leave(path, throws=routine is Routine.RETHROW, stops=routine is Routine.SAFEPOINT_BLOB)
        elif instruction.target and path.pc < self._frame_begins and path.state.rsp == 0 and len(successors) < 2:
            # The class-initialization barrier sends the call elsewhere before the frame is built.
            yield from ((0, path, pc) for pc in successors)
        elif name in semantics.CONDITIONS and len(successors) == 2:
            taken, flags = decide(path, name)
            path.use(flags, "decides a branch")
            if flags.taint:  # unrelated to any other junk
                taken = t.is_zero(t.variable())
            ways = list(_fork(path, taken, 1, successors[1]))
            if taken is not t.TRUE:
                path.state.assume(t.negation(taken))
                ways.append((0, path, successors[0]))
            for way in ways:
                if name in ("e", "ne") and way[0] == (name == "e"):
                    _found_equal(way[1], flags)
                elif name in ("e", "ne") and flags.metadata and flags.metadata.otherwise:
                    pass_class_check(way[1], flags.metadata._replace(type=flags.metadata.otherwise))
                yield way
        else:
            raise Unsupported("a jump with no known target")

    def _switch(self, path: Path, instruction: Instruction, successors: list[int]) -> Iterator[tuple[int, Path, int]]:
        (table,) = instruction.operands or ()
        assert isinstance(table, Mem) and table.base is not None
        path.use(entry := address_of(path, table), "decides a branch")
        start, targets = path.get(table.base).bits, self.nmethod.jump_tables[path.pc]
        for number, pc in enumerate(successors):
            chosen = (
                t.equal(entry.bits, t.plus(start, 8 * index)) for index, target in enumerate(targets) if target == pc
            )
            yield from _fork(path, t.any_of(*chosen) if path.state.exact else t.TRUE, number, pc)


def _found_equal(path: Path, flags: Value) -> None:
    if flags.metadata:
        pass_class_check(path, flags.metadata)
    if path.nmethod.heap_base:  # null needs no base
        is_equal = semantics.condition(flags.bits, "e")
        for value in list(path.state.values.values()):
            if value.kind is Kind.UNBASED and t.is_zero(value.bits) is is_equal:
                path.state.update(value, value._replace(kind=Kind.OOP))


def _fork(path: Path, condition: t.Term, number: int, pc: int) -> Iterator[tuple[int, Path, int]]:
    if condition is not t.FALSE:
        forked = path.fork()
        forked.state.assume(condition)
        yield number, forked, pc
