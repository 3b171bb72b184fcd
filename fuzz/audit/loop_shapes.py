"""Reads from a loop without a poll what C2 did to it, as evidence of why the poll is gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.nmethod import NMethod, Routine
from ...model.nmethod.instructions import Imm, Mem, Reg
from ...oracles.proof.isa.catalog import cpu_of
from ...oracles.proof.loops.intrinsics import body_of


class LoopShapes:
    """Each loop goes by its header."""

    def __init__(self, nmethod: NMethod) -> None:
        self.nmethod, self.flow = nmethod, cpu_of(nmethod).flow_of(nmethod)
        self.bodies, self.ends = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
        for source, header in self.flow.back_edges:
            self.bodies[header] |= body_of(self.flow, source, header)
            self.ends[header].add(source)

    def had_call(self, header: int) -> bool:
        """C2 drops the poll early. Later, unswitching may leave the call to a copy of the loop.

        If the call is in an inlined method whose result ends the loop, splitting that test moves it to a side exit.
        """
        if any(self._calls(self.bodies[each]) for each in (header, *self._copies_of(header))):
            return True
        own = {method for method, _ in self._lines(self.ends[header])}
        return any(method not in own for method, _ in self._lines(self._calls(self._side_exits(header))))

    def is_side_loop_with_scaled_test(self, header: int) -> bool:
        """The main loop is rid of such a test, and the loops before and after it both keep it."""
        lines = self._lines(self._scaled_tests(header))
        return any(lines & self._lines(self._scaled_tests(other)) for other in self._others(header))

    def _calls(self, code: Iterable[int]) -> list[int]:
        instructions = filter(None, map(self.flow.instructions.get, code))
        return [each.pc for each in instructions if self.flow.routine(each) is Routine.JAVA]

    def _lines(self, code: Iterable[int]) -> set[tuple[str, int | None]]:
        return {(position.method, position.line) for position in filter(None, map(self.nmethod.position, code))}

    def _others(self, header: int) -> list[int]:
        return [other for other, body in self.bodies.items() if body.isdisjoint(self.bodies[header])]

    def _last_tests(self, header: int) -> set[int]:
        """Returns the branches after which a trip can only go round. A counted loop tests its counter there."""
        tests = set()
        for pc in self.ends[header]:
            while pc != header and len(self.flow.successors(pc)) == len(self.flow.predecessors[pc]) == 1:
                (pc,) = self.flow.predecessors[pc]
            tests.add(pc)
        return tests

    def _copies_of(self, header: int) -> list[int]:
        lines = self._lines(self._last_tests(header))
        return [other for other in self._others(header) if lines & self._lines(self._last_tests(other))]

    def _early_exits(self, header: int) -> set[tuple[int, int]]:
        body = self.bodies[header]
        return {(pc, to) for pc in body - self._last_tests(header) for to in self.flow.successors(pc) if to not in body}

    def _side_exits(self, header: int) -> set[int]:
        """Returns the code that is reached if the loop is left in the middle of a trip, and not if it runs out."""
        early = self._early_exits(header).union(*map(self._early_exits, self._others(header)))
        usual = self._reached({header}, early, set())
        return self._reached({to for _, to in self._early_exits(header)}, set(), usual)

    def _reached(self, starts: set[int], barred_edges: set[tuple[int, int]], barred: set[int]) -> set[int]:
        reached, pending = set(), list(starts)
        while pending:
            if (pc := pending.pop()) not in reached and pc not in barred:
                reached.add(pc)
                pending += (to for to in self.flow.successors(pc) if (pc, to) not in barred_edges)
        return reached

    def _scaled_tests(self, header: int) -> Iterator[int]:
        """Yields the comparisons of a multiple of the counter."""
        body = [self.flow.instructions[pc] for pc in self.flow.order if pc in self.bodies[header]]
        counters, scaled = set[int](), set[int]()
        for instruction in body:
            match instruction.mnemonic, instruction.operands:
                case ("inc" | "dec", (Reg(counter, 4),)) | ("add" | "sub", (Reg(counter, 4), Imm())):
                    counters.add(counter)
        for instruction in body:
            match instruction.mnemonic, instruction.operands:
                case "mov", (Reg(target), Reg(copied)) if copied in counters:
                    counters.add(target)
                case "lea", (Reg(target, 4), Mem(_, base, index, scale)) if index in counters:
                    if scale > 1 or base == index:
                        scaled.add(target)
                case ("shl", (Reg(target, 4) as source, Imm())) | ("imul", (Reg(target, 4), source, Imm())):
                    if isinstance(source, Reg) and source.number in counters:
                        scaled.add(target)
                case "cmp" | "test", (*operands,):
                    if any(isinstance(each, Reg) and each.number in scaled for each in operands):
                        yield instruction.pc
