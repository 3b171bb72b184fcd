"""Patches a mistake into a copy of libjvm.so.

HotSpot makes a barrier by calls such as `shrptr(register, 9)`, so a mistake in its source is nearly always a call with
a wrong argument, or a call that is missing. An edit names a function that only C2 uses, and calls in it. Each of those
calls is sent through a few new instructions that spoil its arguments.

Some helpers also serve the interpreter and C1, whose barriers must stay right. An edit that reaches into a callee
therefore changes a private copy of it. Copies and new instructions go into a segment that is added to the library.
"""

import ctypes
import functools
import io
import re
import shutil
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import capstone
from elftools.elf.elffile import ELFFile

PAGE = 0x1000
LIBJVM = Path("lib", "server", "libjvm.so")
LAUNCHER = Path("bin", "java")


class PatchError(Exception):
    """The JDK is not the build for which the mistake was written."""


class Argument(IntEnum):
    """The registers that hold a call's first arguments, in order. A method has `this` in the first."""

    RDI = 7
    RSI = 6
    RDX = 2
    RCX = 1
    R8 = 8


RDI, RSI, RDX, RCX, R8 = Argument
RETURN = b"\xc3"


def put(argument: Argument, value: int) -> bytes:
    """Makes the code that replaces an argument."""
    return struct.pack("<BBBi", 0x48 | argument >> 3, 0xC7, 0xC0 | argument & 7, value)


def add(argument: Argument, amount: int) -> bytes:
    """Makes the code that adds to an argument."""
    return struct.pack("<BBBi", 0x48 | argument >> 3, 0x81, 0xC0 | argument & 7, amount)


def keep_bits(argument: Argument, bits: int) -> bytes:
    """Makes the code that clears an argument's other bits."""
    return struct.pack("<BBBi", 0x48 | argument >> 3, 0x81, 0xE0 | argument & 7, bits)


def flip_bits(argument: Argument, bits: int) -> bytes:
    """Makes the code that inverts some bits of an argument."""
    return struct.pack("<BBBi", 0x48 | argument >> 3, 0x81, 0xF0 | argument & 7, bits)


def add_to_field(argument: Argument, offset: int, amount: int) -> bytes:
    """Makes the code that adds to a 32-bit field of the object at which an argument points."""
    return struct.pack("<BBBbi", 0x40 | argument >> 3, 0x81, 0x40 | argument & 7, offset, amount)


def displace(argument: Argument, amount: int) -> bytes:
    """Makes the code that adds to the displacement of an `Address`, which is passed as a pointer to a copy."""
    return add_to_field(argument, 0x10, amount)


@dataclass(frozen=True)
class Run:
    """This change calls a function of libjvm."""

    function: str


@dataclass(frozen=True)
class Instead:
    """This change goes on to another function, in place of the callee."""

    function: str


class Calls:
    """The calls of `callee` in a function, of which there must be `count`, get these changes.

    A change is code that runs before the callee, or more `Calls`, which are looked for in the callee. With `only`,
    the calls at other positions, counted from 0 by address, stay as they are. A virtual call is found by the text of
    its operand, `through`.
    """

    def __init__(
        self,
        callee: str,
        *changes: "bytes | Run | Instead | Calls",
        count: int = 1,
        only: Sequence[int] | None = None,
        through: str | None = None,
    ) -> None:
        self.callee, self.changes, self.count, self.through = callee, changes, count, through
        self.only = range(count) if only is None else only


class Edit:
    """These calls in `function` are changed. If none is given, the function does nothing."""

    def __init__(self, function: str, *calls: Calls) -> None:
        self.function, self.calls = function, calls


@dataclass(frozen=True)
class Mistake:
    """One mistake for one major version of the JDK. It shows in the code that C2 emits under `flags`."""

    name: str
    release: int
    flags: tuple[str, ...]
    edits: tuple[Edit, ...]


def mistakes(
    prefix: str, releases: Iterable[int], flags: tuple[str, ...], table: dict[str, Edit | tuple[Edit, ...]]
) -> list[Mistake]:
    """Makes a record of each entry of the table for each release."""
    return [
        Mistake(f"{prefix}-{name}", release, flags, edits if isinstance(edits, tuple) else (edits,))
        for release in releases
        for name, edits in table.items()
    ]


def patched_jdk(home: Path, mistake: Mistake, folder: Path) -> Path:
    """Makes a JDK with the mistake under `folder`, and returns its home.

    Only `java` runs the patched JVM. The other tools, like most files, are links into `home`, which is not changed.
    """
    home = home.resolve()
    if not re.search(rf'^JAVA_VERSION="{mistake.release}\b', (home / "release").read_text(), re.MULTILINE):
        raise PatchError(f"{mistake.name} is for JDK {mistake.release}, which {home} is not")
    try:
        library = _Library(home / LIBJVM)
        for edit in mistake.edits:
            library.apply(edit)
    except PatchError as error:
        raise PatchError(f"{mistake.name} does not fit {home}: {error}") from None
    return jdk_with_libjvm(home, library.linked(), folder / f"{mistake.name}-{mistake.release}")


def jdk_with_libjvm(home: Path, libjvm: bytes, folder: Path) -> Path:
    """Makes a JDK under `folder` that differs from `home` in that library alone, and returns its home."""
    scratch = folder.absolute() / "jvm"
    scratch.mkdir(parents=True)
    # A conda JDK looks for the C++ runtime and zlib beside its home.
    for neighbour in home.parent.glob("*.so*"):
        (scratch.parent / neighbour.name).symlink_to(neighbour)
    # The launcher and the JVM each find the home from their own real path, so neither they nor their folders are links.
    real = {LIBJVM, LAUNCHER, *LIBJVM.parents, *LAUNCHER.parents}
    for part in sorted(real - {LIBJVM, LAUNCHER}):
        (scratch / part).mkdir(exist_ok=True)
        for entry in (home / part).iterdir():
            if part / entry.name not in real:
                (scratch / part / entry.name).symlink_to(entry)
    shutil.copy(home / LAUNCHER, scratch / LAUNCHER)
    (scratch / LIBJVM).write_bytes(libjvm)
    return scratch


class _Library:
    """A libjvm.so that is being patched. Its code has the same offsets in the file as in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.image = bytearray(path.read_bytes())
        elf = ELFFile(io.BytesIO(self.image))
        segments = [segment.header for segment in elf.iter_segments()]
        kinds = [segment.p_type for segment in segments]
        loaded = [segment for segment in segments if segment.p_type == "PT_LOAD"]
        if any(segment.p_flags & 1 and segment.p_offset != segment.p_vaddr for segment in loaded):
            raise PatchError("its code is not loaded at its offset in the file")
        # The new segment takes the header of the unwinder's index, since HotSpot throws no C++ exceptions.
        if "PT_GNU_EH_FRAME" not in kinds or "PT_LOAD" in kinds[kinds.index("PT_GNU_EH_FRAME") :]:
            raise PatchError("it has no program header to spare")
        self.spare_header = elf["e_phoff"] + kinds.index("PT_GNU_EH_FRAME") * elf["e_phentsize"]
        end = max(len(self.image), *(segment.p_vaddr + segment.p_memsz for segment in loaded))
        self.added = end + -end % PAGE
        self.image += bytes(self.added - len(self.image))
        self.decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self.decoder.detail = True

    def linked(self) -> bytes:
        """Returns the patched file, in which the added code is a readable and executable segment."""
        size = len(self.image) - self.added
        struct.pack_into("<IIQQQQQQ", self.image, self.spare_header, 1, 5, *[self.added] * 3, size, size, PAGE)
        return bytes(self.image)

    def apply(self, edit: Edit) -> None:
        start, size = _function(self.path, edit.function)
        if edit.calls:
            self._redirect(edit.function, start, size, edit.calls)
        else:
            self.image[start] = RETURN[0]

    def _redirect(self, function: str, start: int, size: int, all_calls: Iterable[Calls]) -> None:
        code = self._decode(start, size)
        for calls in all_calls:
            operand = calls.through or hex(_function(self.path, calls.callee)[0])
            sites = [n for n, at in enumerate(code) if at.mnemonic.endswith(("call", "jmp")) and at.op_str == operand]
            if len(sites) != calls.count:
                raise PatchError(f"{function} has {len(sites)} calls of {calls.callee}, not {calls.count}")
            for n in (sites[position] for position in calls.only):
                site, end = code[n], code[n].address + code[n].size
                if calls.through:
                    # A virtual call is shorter than a direct one, so the move before it goes along into the detour.
                    move = code[n - 1]
                    if not re.fullmatch(r"mov r\w+, r\w+", f"{move.mnemonic} {move.op_str}"):
                        raise PatchError(f"no move between registers precedes {function}'s call of {calls.callee}")
                    self.image[move.address : end] = b"\xe8\0\0\0\0".rjust(end - move.address, b"\x90")
                    self._aim(end, self._detour(calls, bytes(move.bytes)))
                elif site.imm_size == 4:
                    self._aim(end, self._detour(calls))
                else:
                    raise PatchError(f"{function} reaches {calls.callee} by a short jump")

    def _detour(self, calls: Calls, first: bytes = b"") -> int:
        """Adds the code that makes the changes and goes on to the callee, and returns its address."""
        callee, size = _function(self.path, calls.callee)
        if inner := [change for change in calls.changes if isinstance(change, Calls)]:
            callee = self._copy(callee, size)
            self._redirect(calls.callee, callee, size, inner)
        start = len(self.image)
        self.image += first
        for change in calls.changes:
            match change:
                case bytes():
                    self.image += change
                case Run(function):
                    self._branch(b"\xe8", _function(self.path, function)[0])
                case Instead(function):
                    callee = _function(self.path, function)[0]
        self._branch(b"\xe9", callee)
        return start

    def _copy(self, start: int, size: int) -> int:
        """Adds a copy of a function, and returns its address."""
        distance = len(self.image) - start
        self.image += self.image[start : start + size]
        for at in self._decode(start, size):
            if "[rip" in at.op_str:
                field = at.address + at.disp_offset
            elif at.group(capstone.CS_GRP_BRANCH_RELATIVE) and not start <= at.operands[0].imm < start + size:
                if at.imm_size != 4:
                    raise PatchError(f"the short jump at {at.address:#x} leaves a function that must be copied")
                field = at.address + at.imm_offset
            else:
                continue
            (relative,) = struct.unpack_from("<i", self.image, field)
            struct.pack_into("<i", self.image, field + distance, relative - distance)
        return start + distance

    def _decode(self, start: int, size: int) -> list[capstone.CsInsn]:
        code = list(self.decoder.disasm(bytes(self.image[start : start + size]), start))
        if sum(at.size for at in code) != size:
            raise PatchError(f"the function at {start:#x} cannot be decoded")
        return code

    def _branch(self, opcode: bytes, target: int) -> None:
        self.image += opcode + bytes(4)
        self._aim(len(self.image), target)

    def _aim(self, end: int, target: int) -> None:
        """Points the call or jump that ends at `end` to the target."""
        struct.pack_into("<i", self.image, end - 4, target - end)


@functools.cache
def _function(library: Path, name: str) -> tuple[int, int]:
    """Returns the address and size of a C++ function. Its name needs the parameters only if it is overloaded."""
    identifier = name.partition("(")[0].rpartition("::")[2].encode()
    wanted = re.compile(re.escape(name) + r"(\([^\[]*| const)?")  # Parts that GCC split off end in "[clone ...]".
    found = {
        extent for symbol, extent in _symbols(library) if identifier in symbol and wanted.fullmatch(_demangled(symbol))
    }
    if len(found) != 1:
        raise PatchError(f"its symbol table has {len(found)} functions called {name}, not 1")
    return found.pop()


@functools.cache
def _symbols(library: Path) -> list[tuple[bytes, tuple[int, int]]]:
    with library.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        if table is None:
            raise PatchError("its libjvm.so is stripped")
        entries, names = table.data(), table.stringtable.data()
    # Letting pyelftools parse each of the entries would take seconds.
    return [
        (names[name : names.index(0, name)], (address, size))
        for name, info, _, _, address, size in struct.iter_unpack("<IBBHQQ", entries)
        if info & 0xF == 2  # STT_FUNC
    ]


def _demangled(symbol: bytes) -> str:
    runtime = ctypes.CDLL("libstdc++.so.6")
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    pointer = demangle(symbol, None, None, None)
    if not pointer:
        return symbol.decode()
    text = ctypes.string_at(pointer).decode()
    runtime.free(ctypes.c_void_p(pointer))
    return text
