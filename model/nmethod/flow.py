"""The control flow of an nmethod, recovered from its bytes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from . import NMethod, Routine
from .decode import Instruction, decode

_NEVER_RETURN = (Routine.UNCOMMON_TRAP, Routine.RETHROW, Routine.ABORT)
_ENDS = ("ret", "hlt", "ud2", "int3")
_ALIGNMENT = "and rsp, 0xfffffffffffffff0"


class Flow:
    """
    A *join* is the entry or an instruction with several predecessors. The code from one join
    up to the next ones is a tree, called its *segment*.
    """

    def __init__(self, nmethod: NMethod) -> None:
        self.nmethod = nmethod
        self.instructions = decode(nmethod.code, nmethod.base)
        self.predecessors: dict[int, list[int]] = {nmethod.entry: []}
        self.back_edges: set[tuple[int, int]] = set()
        self._successors: dict[int, list[int]] = {}
        self._shortcuts = dict(self._repeated_null_tests()) if nmethod.other_entries else {}
        self.order = self._reverse_postorder()
        self.joins = [pc for pc in self.order if pc == nmethod.entry or len(self.predecessors[pc]) > 1]
        self.loop_headers = {header for _, header in self.back_edges}

    def successors(self, pc: int) -> list[int]:
        if pc not in self._successors:
            self._successors[pc] = self._find_successors(pc)
        return self._successors[pc]

    def _find_successors(self, pc: int) -> list[int]:
        instruction = self.instructions.get(pc)
        if instruction is None or instruction.mnemonic in _ENDS or self._aborts(instruction):
            return []
        nmethod = self.nmethod
        if pc in nmethod.jump_tables:
            return list(dict.fromkeys(nmethod.jump_tables[pc]))
        if pc in nmethod.patched_branches:
            return [instruction.end, nmethod.patched_branches[pc].target]
        if instruction.mnemonic[0] == "j":
            target = instruction.target  # if it is out of the nmethod, this is a tail call
            target = self._shortcuts.get(pc, target)
            taken = [target] if target and 0 <= target - nmethod.base < len(nmethod.code) else []
            return taken if instruction.mnemonic == "jmp" else [instruction.end, *taken]
        if instruction.mnemonic == "call":
            onward = [] if self.routine(instruction) in _NEVER_RETURN else [instruction.end]
            return [*onward, *nmethod.handlers.get(instruction.end, ())]
        return [instruction.end, nmethod.null_checks[pc]] if pc in nmethod.null_checks else [instruction.end]

    def _repeated_null_tests(self) -> Iterator[tuple[int, int]]:
        """Yields each branch on null that leads straight to the same test, with the target of that second test.

        An entry that unpacks a value object loads its fields unless it is null, and then clears them if it is.
        """
        targets = {each.target for each in self.instructions.values() if each.mnemonic[0] == "j"}
        for test, branch in pairwise(self.instructions.values()):
            again = self.instructions.get(branch.target or 0)
            second = again and self.instructions.get(again.end)
            is_repeated = again and again.text == test.text and test.mnemonic == "test" and "[" not in test.text
            if is_repeated and second and branch.mnemonic == second.mnemonic == "je" and branch.pc not in targets:
                yield branch.pc, second.target or 0

    def _aborts(self, instruction: Instruction) -> bool:
        """HotSpot ends a path that cannot happen by aligning rsp, calling for a crash report, and halting."""
        if instruction.text != _ALIGNMENT:
            return False
        following: Instruction | None = instruction
        for _ in range(3):
            following = following and self.instructions.get(following.end)
            if following and following.mnemonic == "hlt":
                return True
        return False

    def routine(self, instruction: Instruction) -> Routine:
        target = self.nmethod.call_targets.get(instruction.target or 0)
        return target.routine if target else Routine.OTHER

    def is_cas_retry(self, source: int, header: int) -> bool:
        """Whether this back edge only retries a CAS: one path leads round, and it does little else."""
        pc, body = source, set()
        while pc != header:
            if len(self.predecessors[pc]) != 1:
                return False
            pc = self.predecessors[pc][0]
            body.add(self.instructions[pc].mnemonic)
        return "cmpxchg" in body and body <= {"cmpxchg", "mov", "cmp", "test", "je", "jne"}

    def _reverse_postorder(self) -> list[int]:
        entry = self.nmethod.entry
        finished: list[int] = []
        on_path = {entry}
        stack = [(entry, reversed(self.successors(entry)))]
        while stack:
            pc, pending = stack[-1]
            successor = next(pending, None)
            if successor is None:
                stack.pop()
                on_path.remove(pc)
                finished.append(pc)
                continue
            if successor in on_path:
                self.back_edges.add((pc, successor))
            if successor not in self.predecessors:
                on_path.add(successor)
                stack.append((successor, reversed(self.successors(successor))))
            self.predecessors.setdefault(successor, []).append(pc)
        return finished[::-1]
