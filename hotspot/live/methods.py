"""What a JVM knows of a Java method: its signature, those of its calls, its lines and the types of its locals."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from io import BytesIO

from ...model.nmethod import OBJECT, Signature
from ..records.descriptors import class_name, printable, signature_of
from .streams import Stream, bias_of
from .vm_structs import VmStructs

_STATIC = 0x8
_VERIFICATION_TYPES = {1: "int", 2: "float", 3: "double", 4: "long", 5: OBJECT, 6: OBJECT, 8: OBJECT}
_NAMED_CLASS, _UNINITIALIZED = 7, 8
_INVOKES = ("invokevirtual", "invokespecial", "invokestatic", "invokeinterface", "invokehandle", "fast_invokevfinal")
_LONG_LINE_ENTRY = 0xFF
_MONITORS = 16  # that an OSR buffer is taken to hold at most


class Method:
    def __init__(self, vm: VmStructs, address: int) -> None:
        self.vm, self.address, self._const = vm, address, vm.get(address, "Method._constMethod")
        self._lines: list[tuple[int, int]] | None = None
        self._pool = vm.get(self._const, "ConstMethod._constants")
        self._is_static = bool(vm.get(address, "Method._access_flags") & _STATIC)
        self.holder = class_name(vm.text(vm.get(vm.get(self._pool, "ConstantPool._pool_holder"), "Klass._name")))
        self.name = self._text("ConstMethod._name_index")

    @property
    def full_name(self) -> str:
        """A class file may have any character in a name, and this one is shown to the user."""
        return printable(f"{self.holder}::{self.name}")

    def _text(self, index_field: str) -> str:
        return self.vm.pool_text(self._pool, self.vm.get(self._const, index_field))

    def signature(self) -> Signature:
        return signature_of(self._text("ConstMethod._signature_index"), None if self._is_static else self.holder)

    def line_at(self, bci: int) -> int | None:
        if self._lines is None:
            self._lines = sorted(self._line_table())
        index = bisect_right(self._lines, max(bci, 0), key=lambda entry: entry[0])
        return self._lines[index - 1][1] if index else None

    def _line_table(self) -> Iterator[tuple[int, int]]:
        """It follows the bytecodes. Each entry has the steps in bci and line, in one byte where they are small."""
        vm = self.vm
        has_table = vm.constant("ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table")
        if not vm.get(self._const, "ConstMethod._flags._flags", "ConstMethod._flags") & has_table:
            return
        whole = vm.memory.read(self._const, 8 * vm.get(self._const, "ConstMethod._constMethod_size"))
        stream = Stream(whole, vm.size_of("ConstMethod") + vm.get(self._const, "ConstMethod._code_size"), bias_of(vm))
        bci = line = 0
        while first := stream.byte():
            bci += stream.signed() if first == _LONG_LINE_ENTRY else first >> 3
            line += stream.signed() if first == _LONG_LINE_ENTRY else first & 7
            yield bci, line

    def callee_at(self, bci: int) -> Signature | None:
        """The VM has rewritten the invoke's operand to an index in its cache of the constant pool."""
        vm = self.vm
        if not 0 <= bci < vm.get(self._const, "ConstMethod._code_size") - 2:
            return None
        opcode, index = vm.memory.unpack(self._const + vm.size_of("ConstMethod") + bci, "BH")
        bytecode = vm.memory.c_string(vm.memory.number(vm.symbols["Bytecodes::_name"] + 8 * opcode))
        if bytecode not in _INVOKES:
            return None
        cache = vm.get(self._pool, "ConstantPool._cache")
        if "ResolvedMethodEntry" in vm.sizes:
            entries = vm.get(cache, "ConstantPoolCache._resolved_method_entries")
            entry = entries + vm.offset("Array<ResolvedMethodEntry>._data") + index * vm.size_of("ResolvedMethodEntry")
        else:
            entry = cache + vm.size_of("ConstantPoolCache") + index * vm.size_of("ConstantPoolCacheEntry")
        reference = vm.get(entry, "ResolvedMethodEntry._cpool_index", "ConstantPoolCacheEntry._indices") & 0xFFFF
        name_and_type = vm.pool_entry(self._pool, vm.pool_entry(self._pool, reference) >> 16 & 0xFFFF)
        descriptor = vm.pool_text(self._pool, name_and_type >> 16 & 0xFFFF)
        return signature_of(descriptor, None if bytecode == "invokestatic" else OBJECT)

    def osr_buffer(self, bci: int) -> dict[int, str] | None:
        """The locals lie in it backwards, and then come pairs of a saved header and a locked object."""
        types = next((types for at, types in self._frames() if at == bci), None)
        if types is None:
            return None
        slot = size = self.vm.get(self._const, "ConstMethod._max_locals")
        buffer = {8 * (size + word): OBJECT if word % 2 else "long" for word in range(2 * _MONITORS)}
        for type_ in types:
            slot -= 1 + (type_ in ("long", "double"))
            buffer |= {8 * slot: type_} if type_ else {}
        return buffer

    def _frames(self) -> Iterator[tuple[int, list[str | None]]]:
        """The locals of each frame of its StackMapTable, which the VM keeps only for classes that it verifies."""
        table = self.vm.get(self._const, "ConstMethod._stackmap_data")
        stream = BytesIO(bytes(self.vm.array(table, "B")) if table else b"")

        def number(size: int) -> int:
            return int.from_bytes(stream.read(size), "big")

        def types(count: int) -> list[str | None]:
            tags = (number(1) for _ in range(count))
            return [self._verified_type(tag, number(2) if tag in (_NAMED_CLASS, _UNINITIALIZED) else 0) for tag in tags]

        bci, locals_ = -1, list[str | None](self.signature().parameters)
        for _ in range(number(2)):
            kind = number(1)
            bci += 1 + (kind % 64 if kind < 128 else number(2))
            if kind == 255:
                locals_ = types(number(2))
                types(number(2))
            elif kind > 247:
                locals_ = locals_[: len(locals_) - max(0, 251 - kind)] + types(kind - 251)
            elif kind >= 64:
                types(1)
            yield bci, locals_

    def _verified_type(self, tag: int, index: int) -> str | None:
        if tag != _NAMED_CLASS:
            return _VERIFICATION_TYPES.get(tag)
        return class_name(self.vm.pool_text(self._pool, self.vm.pool_entry(self._pool, index) >> 16 & 0xFFFF))
