"""What a JVM knows of a Java method: its signature, those of its calls, and the types of its locals."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO

from ...model.nmethod import OBJECT, Signature
from ..descriptors import class_name, signature_of
from .memory import Unreadable
from .vm_structs import VmStructs

_STATIC = 0x8
_VERIFICATION_TYPES = {1: "int", 2: "float", 3: "double", 4: "long", 5: OBJECT, 6: OBJECT, 8: OBJECT}
_NAMED_CLASS, _UNINITIALIZED = 7, 8
_MONITORS = 16  # that an OSR buffer is taken to hold at most


class Method:
    def __init__(self, vm: VmStructs, address: int) -> None:
        self.vm, self._const = vm, vm.get(address, "Method._constMethod")
        self._pool = vm.get(self._const, "ConstMethod._constants")
        self._is_static = bool(vm.get(address, "Method._access_flags", size=2) & _STATIC)
        self.holder = class_name(vm.text(vm.get(vm.get(self._pool, "ConstantPool._pool_holder"), "Klass._name")))
        self.name = self._text("ConstMethod._name_index")

    def _text(self, index_field: str) -> str:
        return self.vm.pool_text(self._pool, self.vm.get(self._const, index_field, size=2))

    def signature(self) -> Signature:
        return signature_of(self._text("ConstMethod._signature_index"), None if self._is_static else self.holder)

    def callee_at(self, bci: int, has_receiver: bool) -> tuple[str, Signature]:
        """The VM has rewritten the invoke's operand to an index in its cache of the constant pool."""
        vm = self.vm
        if not 0 <= bci < vm.get(self._const, "ConstMethod._code_size", size=2) - 2:
            raise Unreadable("a method has no such call")
        index = vm.memory.number(self._const + vm.size_of("ConstMethod") + bci + 1, 2)
        cache = vm.get(self._pool, "ConstantPool._cache")
        if "ResolvedMethodEntry" in vm.sizes:
            entries = vm.get(cache, "ConstantPoolCache._resolved_method_entries")
            entry = entries + vm.offset("Array<ResolvedMethodEntry>._data") + index * vm.size_of("ResolvedMethodEntry")
        else:
            entry = cache + vm.size_of("ConstantPoolCache") + index * vm.size_of("ConstantPoolCacheEntry")
        reference = vm.get(entry, "ResolvedMethodEntry._cpool_index", "ConstantPoolCacheEntry._indices", size=2)
        name_and_type = vm.pool_entry(self._pool, vm.pool_entry(self._pool, reference) >> 16 & 0xFFFF)
        name, descriptor = (vm.pool_text(self._pool, name_and_type >> shift & 0xFFFF) for shift in (0, 16))
        return name, signature_of(descriptor, OBJECT if has_receiver else None)

    def osr_buffer(self, bci: int) -> dict[int, str] | None:
        """The locals lie in it backwards, and then come pairs of a saved header and a locked object."""
        types = next((types for at, types in self._frames() if at == bci), None)
        if types is None:
            return None
        slot = size = self.vm.get(self._const, "ConstMethod._max_locals", size=2)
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
