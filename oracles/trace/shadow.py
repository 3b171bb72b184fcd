"""What the tracer knows of each register and stack slot, beyond its bits."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from ...model.collectors.collector import Collector
from ...model.collectors.heap import OFFSET_MASK
from ...model.machine.thread import JavaThread, Place, StackRoots
from ...model.memory import STACK_BASE, STACK_TOP, THREAD_BASE, THREAD_SIZE, WORD_MASK
from ...model.nmethod import KLASS_OFFSET, PRIMITIVES, NMethod
from ...model.nmethod.decode import Imm, Mem, Operand, Reg
from ...model.nmethod.locations import RSP, STACK, location_name
from ..rules import Rule
from .barrier_rules import BarrierRules, Broken

FLAGS: Place = -1


class Kind(Enum):
    DATA = auto()
    POINTER = auto()
    CLOBBERED = auto()
    STALE = auto()


class Tag(NamedTuple):
    kind: Kind
    origin: int = 0  # the pc that made the pointer, or that turned the value to junk
    displacement: int = 0  # of a pointer from its object, which no collection changes


DATA, UNDEFINED = Tag(Kind.DATA), Tag(Kind.CLOBBERED)
JUNK = (Kind.CLOBBERED, Kind.STALE)


class Shadow:
    """Follows values through one instruction's operands, before it executes."""

    def __init__(self, thread: JavaThread, rules: BarrierRules[Any], nmethod: NMethod) -> None:
        self.thread, self.registers, self.rules = thread, thread.registers, rules
        self.collector: Collector = rules.collector
        self.tags: dict[Place, Tag] = {}
        self.nmethod, self.pc = nmethod, 0
        # Objects that compared unequal to themselves. A barrier must look again before anything is done.
        self.split_identities: dict[int | None, int] = {}

    def describe(self, pc: int) -> str:
        return self.thread.code.at(pc).describe(pc) if pc else "the entry"

    def tag(self, place: Place) -> Tag:
        return self.tags.get(place, UNDEFINED)

    def pointer(self, displacement: int = 0) -> Tag:
        return Tag(Kind.POINTER, self.pc, displacement)

    def typed(self, type_: str) -> Tag:
        return DATA if type_ in PRIMITIVES else self.pointer()

    def clobber(self, places: Iterable[Place]) -> None:
        self.tags.update(dict.fromkeys((*places, FLAGS), Tag(Kind.CLOBBERED, self.pc)))

    def use(self, tag: Tag, how: str) -> None:
        if tag.kind is Kind.STALE:
            raise Broken(Rule.STALE_OOP, f"an oop left out of the map at {self.describe(tag.origin)} {how}")
        if tag.kind is Kind.CLOBBERED:
            raise Broken(Rule.CLOBBERED_REGISTER, f"a value destroyed at {self.describe(tag.origin)} {how}")

    def take_effect(self) -> None:
        """Java is about to be able to see what the code has decided."""
        for pc in self.split_identities.values():
            raise Broken(Rule.BAD_OOP_USED, f"two oops of one object compared unequal at {self.describe(pc)}")

    def address(self, memory: Mem) -> int:
        base = 0 if memory.base is None else self.registers[memory.base]
        index = 0 if memory.register_index is None else self.registers[memory.register_index]
        return base + index * memory.scale + memory.displacement & WORD_MASK

    def address_tag(self, memory: Mem) -> Tag:
        parts = [register for register in (memory.base, memory.register_index) if register is not None]
        for register in parts:
            if self.tag(register).kind in JUNK:
                return self.tag(register)
        if memory.base is not None and (tag := self.tag(memory.base)).kind is Kind.POINTER:
            return tag._replace(displacement=tag.displacement + self.address(memory) - self.registers[memory.base])
        return DATA

    def value(self, operand: Operand) -> int:
        if isinstance(operand, Imm):
            return operand.value & WORD_MASK
        if isinstance(operand, Reg):
            return self.thread.read(operand.number)
        address = self.address(operand)
        if address & ~OFFSET_MASK in self.collector.views:
            return self.collector.words[(address & OFFSET_MASK) >> 3]
        return self.thread.read(address) if STACK_BASE <= address < STACK_TOP else 0

    def read(self, operand: Operand) -> Tag:
        if isinstance(operand, Imm):
            return DATA
        tag = self.tag(operand.number) if isinstance(operand, Reg) else self._load(operand)
        return DATA if operand.size < 8 and tag.kind is Kind.POINTER else tag

    def write(self, operand: Operand, tag: Tag, source: Operand | None = None) -> None:
        """`source` gives the bits, where the instruction only copies them."""
        if isinstance(operand, Reg):
            self.tags[operand.number] = tag
        elif isinstance(operand, Mem):
            oop = self.value(source) - tag.displacement if source and tag.kind is Kind.POINTER else 0
            self.use(pointer := self.address_tag(operand), "is used as an address")
            address = self.address(operand)
            if STACK_BASE <= address < STACK_TOP:
                self.spill(address, tag, oop)
                return
            self.use(tag, "is stored")
            if base := self._object(pointer, address):
                self.take_effect()
                self.rules.write(base, address - base, self._slot_type(base, address), oop)

    def spill(self, address: Place, tag: Tag, oop: int) -> None:
        if oop:
            self.rules.spill(oop)
        self.tags[address] = tag

    def _load(self, memory: Mem) -> Tag:
        self.use(pointer := self.address_tag(memory), "is used as an address")
        address, prefix = self.address(memory), self.collector.object_prefix
        if STACK_BASE <= address < STACK_TOP:
            return self.tag(address)
        if THREAD_BASE <= address < THREAD_BASE + THREAD_SIZE:
            return self.pointer(-prefix) if address - THREAD_BASE == self.nmethod.thread.tlab_top else DATA
        if not (base := self._object(pointer, address)):
            return DATA
        type_ = self._slot_type(base, address)
        self.rules.read(base, address - base, type_)
        return self.pointer() if base - prefix <= address < base else self.typed(type_ or "long")

    def _object(self, pointer: Tag, address: int) -> int:
        return address - pointer.displacement & WORD_MASK if pointer.kind is Kind.POINTER else 0

    def _slot_type(self, base: int, address: int) -> str | None:
        # By the header and not the shadow table, which knows an object only once it is complete.
        header = self.collector.words[(base + KLASS_OFFSET & OFFSET_MASK) >> 3]
        klass = self.collector.heap.klasses.get(header & 0xFFFF_FFFF)
        return klass.type_at(address - base) if klass else None

    def compare(self, left: int, right: int) -> None:
        """Two oops are compared by their bits."""
        identity = self.collector.identity(left) if left and right else None
        if left == right:
            self.split_identities.pop(identity, None)
        elif identity is not None and identity == self.collector.identity(right):
            self.split_identities[identity] = self.pc

    def safepoint(self, roots: StackRoots) -> None:
        self.take_effect()
        self.rules.safepoint()
        listed = {*roots.oops, *(derived for derived, _ in roots.derived)}
        for place in sorted(listed):
            self.use(self.tag(place), "is in an oop map")
        for place in roots.oops:
            oop = self.thread.read(place)
            if not self.collector.is_valid(oop):
                name = location_name(place if place < STACK else STACK + place - self.registers[RSP])
                raise Broken(Rule.BAD_OOP_AT_SAFEPOINT, f"{name} is in the oop map, and holds {oop:#x}", oop)
        misplaced = {
            derived
            for derived, base in roots.derived
            if self.thread.read(derived) - self.tag(derived).displacement & WORD_MASK != self.thread.read(base)
        }
        for place, tag in self.tags.items():
            unlisted = tag.kind is Kind.POINTER and (place not in listed or place in misplaced)
            if unlisted and self.thread.read(place) != tag.displacement & WORD_MASK:
                self.tags[place] = Tag(Kind.STALE, self.pc)
        for frame in roots.frames:
            scope = frame.nmethod.scopes.get(frame.pc)
            for local, location in scope.located() if scope else ():
                self.use(self.tag(frame.place(location)), f"is '{local.name}' in the deoptimization state")

    def origin_of(self, oop: int | None) -> str:
        for place, tag in self.tags.items():
            if tag.kind is Kind.POINTER and self.thread.read(place) - tag.displacement == oop:
                return f"; it came from {self.describe(tag.origin)}"
        return ""
