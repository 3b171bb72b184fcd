"""Learns, from a whole dump, what neither it nor its JVM states: the collector's thread fields, tables and routines.

They differ between builds, so they are voted on by the shapes of the instructions that use them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...model.nmethod import CallTarget, Header, Klass, Routine, ThreadLayout
from ...model.nmethod.decode import Imm, Instruction, decode
from .printed import Printed
from .routines import JAVA_CALLS, routine_named
from .shapes import Origin, Scan, Vote
from .vm_facts import VmFacts

STRIP_LENGTH = 1000
_SOME_BASE = 1 << 40  # only whether a heap's base is zero matters
_WEAK_ROOTS = 0x10
_BY_GUARD = {
    "entry_guard": "method_entry_barrier",
    **dict.fromkeys(("bad_mask", "colour", "mark_bad"), "load_barrier_on_any_oop_field"),
    "store_bad": "store_barrier_on_oop_field_without_healing",
    "store_good": "store_barrier_on_oop_field_with_healing",
    "cset": "load_reference_barrier_any_strong",
    "fixup": "f2i_fixup",
}


@dataclass(frozen=True, slots=True)
class Calibration:
    collector: str | None
    thread: ThreadLayout
    call_targets: dict[int, CallTarget]
    gc_constants: dict[str, int]
    heap_base: int | None
    narrow_shift: int
    strip_length: int
    header: Header = field(default_factory=Header)
    klasses: dict[str, Klass] = field(default_factory=dict)


class _Votes(defaultdict[str, Counter[Any]]):
    def winner(self, question: str) -> Any:
        return self[question].most_common(1)[0][0] if self[question] else None

    def winners(self, **questions: str) -> dict[str, int]:
        return {name: self.winner(question) for name, question in questions.items() if self[question]}


def owner_of_step(code: dict[int, Instruction], printed: Printed, step: int) -> Instruction | None:
    """An instruction with a relocation is longer than a step, so it is the last to start in one."""
    return next((code[pc] for pc in reversed(range(step, printed.step_end(step))) if pc in code), None)


def calibrate(dump: Iterable[Printed], vm: VmFacts | None = None, collector: str | None = None) -> Calibration:
    votes, named = _Votes(Counter), dict[int, CallTarget]()
    for printed in dump:
        code = decode(printed.code, printed.start)
        scan = Scan(printed, list(code.values()))
        for question, answer in (*scan.votes(), *_narrow_oop_votes(printed, code)):
            votes[question][answer] += 1
        named |= _named_targets(printed, code)
        for address in scan.called.values() if vm else ():
            assert vm
            if target := routine_named(vm.routines.get(address, "")):
                named[address] = target
    collector = vm.collector if vm else collector or _collector(votes)
    fields, constants = _collectors_own(collector or "", votes)
    common = votes.winners(**{name: name for name in ("polling_word", "polling_page", "saved_pc", "entry_guard")})
    tlab_top, handles = (vm.tlab_top, vm.handles) if vm else (votes.winner("tlab_top"), {})
    thread = ThreadLayout(tlab_top=tlab_top, gc=fields, handles=handles, **common)
    targets = _targets_by_shape(votes, fields) | named
    if vm:
        constants = vm.gc_constants | constants
        encoding = vm.heap_base, vm.narrow_shift
        return Calibration(collector, thread, targets, constants, *encoding, vm.strip_length, vm.header, vm.klasses)
    strip_length = 0 if collector in ("parallel", "serial") else STRIP_LENGTH
    return Calibration(collector, thread, targets, constants, *_encoding(collector or "", votes), strip_length)


def _collector(votes: _Votes) -> str | None:
    signs = {"zgc-single": "bad_mask", "zgc-gen": "coloured", "shenandoah-lrb": "cset", "g1": "young_card"}
    shown = [name for name, question in signs.items() if votes[question]]
    if shown:
        return max(shown, key=lambda name: votes[signs[name]].total())
    return "parallel" if votes["card"] and not votes["flag"] else None


def _collectors_own(collector: str, votes: _Votes) -> tuple[dict[str, int], dict[str, int]]:
    """Its fields in the thread, and its constants."""
    if collector == "zgc-single":
        return votes.winners(bad_mask="bad_mask"), {}
    if collector == "zgc-gen":
        buffer, index = votes.winner("store buffer") or (0, 0)
        fields = votes.winners(store_good="store_good")
        return (fields | {"store_buffer": buffer}, {"store_index": index}) if buffer else (fields, {})
    fields = votes.winners(card_table="card_table field")
    constants = votes.winners(card_table="card", card_shift="card_shift")
    if collector == "g1":
        fields |= votes.winners(satb_active="flag")
        constants |= votes.winners(region_shift="region_shift", young_card="young_card")
    elif collector == "shenandoah-lrb":
        fields |= votes.winners(gc_state="flag")
        constants |= votes.winners(region_shift="cset_shift", cset_map="cset")
    cards = votes.winner("card queue")
    others = (pair for pair, _ in votes["queue"].most_common() if pair != cards)
    for queue, pairs in (("card", [cards] if cards else []), ("satb", others)):
        for pair in pairs:
            if index := next((offset for offset in pair if offset in votes["queue index"]), None):
                fields |= {f"{queue}_index": index, f"{queue}_buffer": sum(pair) - index}
                break
    return fields, constants


def _narrow_oop_votes(printed: Printed, code: dict[int, Instruction]) -> Iterator[Vote]:
    if any(oop_map.narrow for oop_map in printed.oop_maps.values()):
        yield "has narrow oops", True
    for step, (address, _) in printed.oops.items():
        owner = owner_of_step(code, printed, step)
        if owner and owner.mnemonic != "movabs" and owner.operands and isinstance(narrow := owner.operands[-1], Imm):
            yield "has narrow oops", True
            yield from (("shift", shift) for shift in range(9) if (narrow.value & 0xFFFF_FFFF) << shift == address)
    # Under a collector that can compress oops, r12 is then only ever read.
    if any(
        instruction.text.startswith(("mov r12,", "mov r12d,", "movabs r12,", "lea r12,"))
        for instruction in code.values()
    ):
        yield "allocates r12", True


def _encoding(collector: str, votes: _Votes) -> tuple[int | None, int]:
    """The heap's base and the shift, of a dump that comes without its JVM."""
    if collector.startswith("zgc") or (votes["allocates r12"] and not votes["has narrow oops"]):
        return None, 0
    if votes["uses r12 as a base"]:
        return _SOME_BASE, 3
    if votes["shift"]:
        return 0, votes.winner("shift")
    # A shift that is wrongly assumed costs a proof, and one that is wrongly denied would refute correct code.
    return 0, 3 if votes["scales narrow oops"] else votes.winner("may shift narrow oops") or 0


def _named_targets(printed: Printed, code: dict[int, Instruction]) -> dict[int, CallTarget]:
    targets = {}
    for step, relocation in printed.relocations.items():
        is_java = relocation in JAVA_CALLS
        owner = owner_of_step(code, printed, step) if is_java or relocation.startswith("runtime_call") else None
        if owner and owner.operands and isinstance(address := owner.operands[-1], Imm):
            target = CallTarget("a Java method", Routine.JAVA) if is_java else routine_named(relocation)
            if target and not printed.start <= address.value < printed.end:
                targets[address.value] = target
    return targets


def _targets_by_shape(votes: _Votes, fields: dict[str, int]) -> dict[int, CallTarget]:
    """A stripped libjvm names no C++ routine, and no JDK before 25 names a stub."""
    guards: dict[int, Origin] = {}
    for (address, guard), _ in votes["call"].most_common():
        if guard:  # the scan often loses track of it
            guards.setdefault(address, guard)
    queues = {fields.get("satb_index"): "write_ref_field_pre", fields.get("card_index"): "write_ref_field_post"}
    targets = {}
    for address, guard in guards.items():
        for kind, number in guard:
            name = queues.get(number) if kind == "thread" else _BY_GUARD.get(kind)
            if kind == "state" and "gc_state" in fields:
                name = "load_reference_barrier_any_weak" if number & _WEAK_ROOTS else "clone_barrier"
            if target := routine_named(name or ""):
                targets[address] = target
    return targets
