"""NMethod: what HotSpot keeps of a compiled method.

Our compiler and the dump reader both produce it, and the machine and the prover see nothing
else. It holds no IR and no hint about which instructions are barriers. Addresses are absolute.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Protocol

from .locations import Location

# Types are named as in Java. Any other name is a reference type.
PRIMITIVES = frozenset({"boolean", "byte", "char", "short", "int", "long", "float", "double", "void"})

# The object header, with compressed class pointers.
KLASS_OFFSET, LENGTH_OFFSET, ELEMENTS_OFFSET = 8, 12, 16


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    result: str


class OopMap(NamedTuple):
    oops: tuple[Location, ...]
    derived: tuple[tuple[Location, Location], ...] = ()  # (derived pointer, its base)


class Resume(Enum):
    """Where, relative to a statement, the interpreter takes over a frame."""

    BEFORE = auto()
    AT_TEST = auto()  # a loop's
    AFTER = auto()  # for a call, with its result still to be assigned


class Variable(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...


@dataclass(slots=True)
class Immediate:
    value: int


class Scope(NamedTuple):
    """The deoptimization state at a safepoint. Locals that it leaves out are dead."""

    site: int
    resume: Resume
    variables: Sequence[Variable] = ()
    values: Sequence[Location | Immediate] = ()

    def located(self) -> list[tuple[Variable, Location]]:
        return [(local, at) for local, at in zip(self.variables, self.values, strict=True) if isinstance(at, int)]


class Routine(StrEnum):
    """What a call target is."""

    JAVA = auto()
    NEW_INSTANCE = auto()
    NEW_ARRAY = auto()
    UNCOMMON_TRAP = auto()
    RETHROW = auto()
    SAFEPOINT_BLOB = auto()
    ENTRY_BARRIER = auto()
    LOAD_BARRIER = auto()
    WEAK_LOAD_BARRIER = auto()
    WRITE_BARRIER = auto()
    SATB_ENQUEUE = auto()
    ABORT = auto()
    OTHER = auto()


class CallTarget(NamedTuple):
    name: str
    routine: Routine
    signature: Signature | None = None


class OopImmediate(NamedTuple):
    """The relocation of a `mov reg, imm64` that holds an oop."""

    name: str
    type: str | None


@dataclass(frozen=True, slots=True)
class Klass:
    name: str
    id: int  # the compressed class pointer
    size: int  # of an instance, or of an array's header
    fields: Mapping[int, str]  # offset -> type, in ascending order
    element: str | None = None

    def type_at(self, offset: int) -> str | None:
        if self.element and offset >= LENGTH_OFFSET:
            return self.element if offset >= ELEMENTS_OFFSET else "int"
        return self.fields.get(offset)


@dataclass(frozen=True, slots=True)
class ThreadLayout:
    """Offsets from r15. None: the VM has no such field, or a dump did not reveal it."""

    polling_word: int | None = None
    polling_page: int | None = None
    saved_pc: int | None = None
    tlab_top: int | None = None
    tlab_end: int | None = None
    entry_guard: int | None = None
    bad_mask: int | None = None
    gc_state: int | None = None
    satb_index: int | None = None
    satb_buffer: int | None = None


@dataclass(frozen=True, slots=True)
class NMethod:
    name: str
    collector: str
    base: int
    code: bytes
    entry: int  # the verified entry point
    frame_size: int  # with the saved rbp and the return address
    signature: Signature | None
    thread: ThreadLayout
    poll_budget: int  # the most trips that a loop may take without a poll
    oop_maps: Mapping[int, OopMap]  # by the pc of a poll, or the return address of a call
    polls: Mapping[int, int]  # pc -> the next instruction
    call_targets: Mapping[int, CallTarget]
    oop_immediates: Mapping[int, OopImmediate]
    entry_guard: int | None  # the `cmp` whose immediate the VM patches to disarm the nmethod
    null_checks: Mapping[int, int]  # faulting pc -> continuation
    handlers: Mapping[int, Sequence[int]] = field(default_factory=dict)  # return address -> handlers
    tables_complete: bool = True  # false if `null_checks` or `handlers` may lack entries
    is_osr: bool = False
    # The rest is empty where it is not known.
    klasses: Mapping[str, Klass] = field(default_factory=dict)
    scopes: Mapping[int, Scope] = field(default_factory=dict)
    site_starts: Sequence[tuple[int, int]] = ()  # (pc, the site of the code from there on), ascending

    def describe(self, pc: int) -> str:
        return f"{self.name}+{pc - self.base:#x}"
