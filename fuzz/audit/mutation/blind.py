"""Mutates any instruction or table entry of an nmethod, with no knowledge of barriers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from random import Random
from typing import NamedTuple, TypeVar

from ....model.isa.x86.decode import decode, field_offsets
from ....model.isa.x86.flow import X86Flow
from ....model.nmethod import NMethod
from ....model.nmethod.instructions import Instruction
from ....model.nmethod.locations import STACK
from .edits import bytes_of, flipped, inverted, patched, without_entry

T = TypeVar("T")
_REX = range(0x40, 0x50)


class Mutant(NamedTuple):
    kind: str
    pc: int  # of the instruction, or of the entry in a table
    nmethod: NMethod


class BlindMutator:
    def __init__(self, nmethod: NMethod, random: Random) -> None:
        self.nmethod, self.random = nmethod, random
        self.instructions, reached = decode(nmethod.code, nmethod.base), X86Flow(nmethod).predecessors
        # The JVM writes these instructions' bytes itself, so they are mutated through their relocations.
        fixed = {*nmethod.oop_immediates, *nmethod.patched_branches}
        self.code = [
            each
            for pc, each in self.instructions.items()
            if pc in reached and pc not in fixed and each.mnemonic not in ("nop", "hlt")
        ]
        self.of_code: Mapping[str, Callable[[Instruction], NMethod | None]] = {
            "dropped": lambda victim: patched(nmethod, victim),
            "swapped": self._swapped,
            "register": self._register,
            "displacement": lambda victim: self._number(victim, 1),
            "immediate": lambda victim: self._number(victim, 2),
            "condition": self._condition,
        }
        self.of_tables: Mapping[str, tuple[Mapping[int, object], Callable[[int], NMethod | None]]] = {
            "oop map": (nmethod.oop_maps, self._oop_map),
            "deoptimization state": (nmethod.scopes, self._scope),
            "patched test": (nmethod.patched_branches, self._patched_test),
            "colour relocation": (nmethod.barrier_relocations, self._colour_relocation),
            "oop relocation": (nmethod.oop_immediates, self._oop_relocation),
            "poll relocation": (nmethod.polls, lambda pc: replace(nmethod, polls=_without(nmethod.polls, pc))),
        }

    def mutant(self) -> Mutant:
        while True:
            kind = self.random.choice([*self.of_code, *self.of_code, *self.of_tables])
            if kind in self.of_code:
                victim = self.random.choice(self.code)
                pc, mutant = victim.pc, self.of_code[kind](victim)
            else:
                table, mutate = self.of_tables[kind]
                pc = self.random.choice(sorted(table)) if table else 0
                mutant = mutate(pc) if table else None
            if mutant and mutant != self.nmethod:
                return Mutant(kind, pc, mutant)

    def _if_same_instruction(self, victim: Instruction, mutant: NMethod) -> NMethod | None:
        changed = decode(bytes_of(mutant, victim), victim.pc).get(victim.pc)
        is_same = changed and (changed.mnemonic, changed.end) == (victim.mnemonic, victim.end)
        return mutant if changed and is_same and changed.text != victim.text else None

    def _register(self, victim: Instruction) -> NMethod | None:
        """It changes one of the fields of ModRM or of the byte after it, or a bit of REX, which may be the width."""
        code = bytes_of(self.nmethod, victim)
        modrm, displacement, immediate = field_offsets(code)
        field = self.random.randrange(1, 8) << self.random.choice((0, 3))
        edits = [(0, 1 << self.random.randrange(4))] if code[0] in _REX else []
        edits += [(modrm, field)] * 2 if modrm else []
        edits += [(modrm + 1, field)] if modrm and modrm + 1 not in (displacement, immediate, len(code)) else []
        mutant = flipped(self.nmethod, victim, *self.random.choice(edits)) if edits else None
        return mutant and self._if_same_instruction(victim, mutant)

    def _number(self, victim: Instruction, which: int) -> NMethod | None:
        offset = field_offsets(bytes_of(self.nmethod, victim))[which]
        is_patched = victim.pc == self.nmethod.entry_guard or victim.pc + offset in self.nmethod.barrier_relocations
        if not offset or (is_patched and which == 2):
            return None
        return self._if_same_instruction(victim, flipped(self.nmethod, victim, offset, 1 << self.random.randrange(8)))

    def _condition(self, victim: Instruction) -> NMethod | None:
        is_branch = victim.mnemonic[0] == "j" and victim.mnemonic != "jmp"
        return inverted(self.nmethod, victim, self.random.randrange(1, 16)) if is_branch else None

    def _swapped(self, first: Instruction) -> NMethod | None:
        """An instruction that the tables name, or that is relative to its own place, cannot move."""
        nmethod, second = self.nmethod, self.instructions.get(first.end)
        if second not in self.code or second is None:
            return None
        named = {*nmethod.barrier_relocations, *nmethod.polls, *nmethod.null_checks, nmethod.entry_guard}
        is_relative = any(
            each.mnemonic[0] == "j" or each.mnemonic == "call" or "rip" in each.text for each in (first, second)
        )
        if is_relative or not named.isdisjoint(range(first.pc, second.end)):
            return None
        return patched(nmethod, first._replace(end=second.end), bytes_of(nmethod, second) + bytes_of(nmethod, first))

    def _oop_map(self, pc: int) -> NMethod:
        """An entry is dropped, invented or moved, or has its width changed."""
        nmethod, random = self.nmethod, self.random
        oops, derived, narrow = nmethod.oop_maps[pc]
        listed = (*oops, *narrow, *(at for at, _ in derived))
        old = random.choice((*listed, *listed, None))
        mutant = nmethod if old is None else without_entry(nmethod, pc, old)
        new = random.choice((None, old, self._any_location(pc)))
        if new is None:
            return mutant
        rest = mutant.oop_maps[pc]
        is_narrow = old not in narrow if new == old else old in narrow
        changed = rest._replace(narrow=(*rest.narrow, new)) if is_narrow else rest._replace(oops=(*rest.oops, new))
        return replace(mutant, oop_maps={**mutant.oop_maps, pc: changed})

    def _any_location(self, pc: int) -> int:
        registers = range(16 if pc in self.nmethod.polls else 0)
        locations: list[int] = [*registers, *range(STACK, STACK + self.nmethod.frame_size - 8, 8)]
        return self.random.choice(locations)

    def _scope(self, pc: int) -> NMethod | None:
        scope = self.nmethod.scopes[pc]
        if not (values := list(scope.values)):
            return None
        values[self.random.randrange(len(values))] = self._any_location(pc)
        return replace(self.nmethod, scopes={**self.nmethod.scopes, pc: scope._replace(values=values)})

    def _patched_test(self, pc: int) -> NMethod:
        branch = self.nmethod.patched_branches[pc]
        other_mask = branch._replace(mask=branch.mask ^ 1 << self.random.randrange(5))
        changed = self.random.choice((other_mask, branch._replace(jumps_if_set=not branch.jumps_if_set)))
        return replace(self.nmethod, patched_branches={**self.nmethod.patched_branches, pc: changed})

    def _colour_relocation(self, address: int) -> NMethod:
        return replace(self.nmethod, barrier_relocations=_without(self.nmethod.barrier_relocations, address))

    def _oop_relocation(self, pc: int) -> NMethod:
        return replace(self.nmethod, oop_immediates=_without(self.nmethod.oop_immediates, pc))


def _without(table: Mapping[int, T], key: int) -> dict[int, T]:
    return {other: entry for other, entry in table.items() if other != key}
