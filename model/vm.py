"""What the model's compiler and runtime agree on: addresses, thread fields and object layouts."""

from __future__ import annotations

from .ir import program as ir
from .ir.walk import expressions
from .nmethod import ELEMENTS_OFFSET, CallTarget, Klass, Routine, ThreadLayout

CODE_BASE, CODE_SIZE = 0x7F00_1000_0000, 4 << 20
STUB_BASE, STUB_SPACING = 0x7F00_0F00_0000, 0x200

# JDK 17's offsets. Each collector adds its own fields.
TLAB_TOP, TLAB_END = 0x108, 0x118
POLLING_WORD, POLLING_PAGE, SAVED_PC = 0x340, 0x348, 0x358


def thread_layout(**collector_fields: int) -> ThreadLayout:
    return ThreadLayout(POLLING_WORD, POLLING_PAGE, SAVED_PC, TLAB_TOP, TLAB_END, **collector_fields)


_ROUTINE_NAMES = {
    Routine.NEW_INSTANCE: "_new_instance_Java",
    Routine.NEW_ARRAY: "_new_array_Java",
    Routine.UNCOMMON_TRAP: "UncommonTrapBlob",
    Routine.SAFEPOINT_BLOB: "SafepointBlob",
    Routine.ENTRY_BARRIER: "method_entry_barrier",
    Routine.LOAD_BARRIER: "load_barrier_on_oop_field_preloaded",
    Routine.WRITE_BARRIER: "shenandoah_write_barrier",
    Routine.SATB_ENQUEUE: "write_ref_field_pre_entry",
}
ROUTINES = {routine: STUB_BASE + STUB_SPACING * number for number, routine in enumerate(_ROUTINE_NAMES)}
RUNTIME_TARGETS = {ROUTINES[routine]: CallTarget(name, routine) for routine, name in _ROUTINE_NAMES.items()}

# As in HotSpot, statics are the fields of a class mirror. It also holds the objects that the
# code names, as static finals would, so it is the only global root. No program can spell this name.
MIRROR = "<statics>"
UNLOCKED_MARK_WORD = 1


def size_of(type_: str) -> int:
    return 4 if type_ == ir.INT else 8


def object_size(klass: Klass, length: int) -> int:
    return klass.size + (length * size_of(klass.element) + 7 & ~7 if klass.element else 0)


class Layout:
    """The classes of one program, with fields in their declared order."""

    def __init__(self, program: ir.Program) -> None:
        named = {e.name for s in program.statements() for e in expressions(s) if isinstance(e, ir.Constant)}
        constants = [ir.Constant(obj.type, obj.name) for obj in program.objects if obj.name in named]
        roots: list[tuple[ir.Static | ir.Constant, ir.Initial]] = list(program.statics)
        roots += [(constant, constant) for constant in constants]
        mirror = ir.Class(MIRROR, tuple((root.name, root.type) for root, _ in roots))
        self.classes = {klass.name: klass for klass in (*program.classes, mirror)}
        self.objects = (ir.Object(MIRROR, MIRROR, tuple(value for _, value in roots)), *program.objects)
        self.klasses: dict[str, Klass] = {}
        self.offsets: dict[tuple[str, str], int] = {}
        for klass in self.classes.values():
            self._lay_out(klass)
        for element in (*ir.NUMERIC, *(klass.name for klass in program.classes)):
            self._add(element + "[]", ELEMENTS_OFFSET, {}, element)

    def _lay_out(self, klass: ir.Class) -> None:
        end, fields = 12, {}
        for name, type_ in klass.fields:
            size = size_of(type_)
            offset = self.offsets[klass.name, name] = end + -end % size
            fields[offset] = type_
            end = offset + size
        self._add(klass.name, end + -end % 8, fields, None)

    def _add(self, name: str, size: int, fields: dict[int, str], element: str | None) -> None:
        self.klasses[name] = Klass(name, 0x1000 + 0x200 * len(self.klasses), size, fields, element)
