"""A JVM of ours that waits for us, so that its nmethods can be read and changed while none of them runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .....hotspot.jvm.process import JdkError
from .....hotspot.live.code_cache import CodeCache
from .....hotspot.live.memory import ProcessMemory, Unreadable
from .....hotspot.live.vm_structs import VmStructs
from .....hotspot.nmethods.conversion import to_nmethod
from .....hotspot.protocols.description import JvmDescription
from .....hotspot.recording.cache_reader import CacheReader
from .....hotspot.recording.recording import Recording
from .....hotspot.records.record import NMethodRecord
from .....model.nmethod import NMethod

# This commits far more of the code cache than a batch fills, so the top of it is free for detours.
ROOMY_CODE_CACHE = ("-XX:InitialCodeCacheSize=32m", "-XX:-SegmentedCodeCache")
_SPARE_BYTES = 4 << 20
_IN_USE = 0
_MOST_READS = 8


class Installed(NamedTuple):
    address: int  # of its blob
    record: NMethodRecord
    jvm: JvmDescription
    nmethod: NMethod


class WaitingJvm:
    def __init__(self, memory: ProcessMemory) -> None:
        self.memory, self.vm = memory, VmStructs(memory)

    def nmethods(self) -> list[Installed]:
        """Returns those of the programs under test that can still be entered, as they are now."""
        for _ in range(_MOST_READS):
            found = self._read_nmethods()
            # A collector that never rests may have been moving the objects that the code names.
            if all(type_ for each in found for _, type_ in each.record.oops.values()):
                break
        return found

    def _read_nmethods(self) -> list[Installed]:
        vm = self.vm
        state = vm.offset("nmethod._state")  # a byte, though JDK 21 does not export the size of its type
        in_use = {id_: at for id_, at in CodeCache(vm).all() if self.memory.number(at + state, 1) == _IN_USE}
        with TemporaryDirectory(prefix="oopsieve-") as folder:
            recording = Recording(Path(folder, "spool"))
            reader = CacheReader(vm, recording, lambda name: "$UnderTest::" in name)
            reader.look(has_news=True, is_last_look=True)
            jvm, records = reader.finish(), [record for record in recording if record.compile_id in in_use]
        every = (Installed(in_use[record.compile_id], record, jvm, to_nmethod(record, jvm)) for record in records)
        return [installed for installed in every if not installed.nmethod.not_understood]

    def spare_room(self) -> range:
        """Returns addresses that can be written and executed, near all nmethods. The JVM needs ROOMY_CODE_CACHE."""
        vm = self.vm
        heap = self.memory.number(vm.growable_array(vm.get(0, "CodeCache._heaps"))[0])
        end = vm.get(heap + vm.offset("CodeHeap._memory"), "VirtualSpace._high")
        return range(end - _SPARE_BYTES, end)

    def write(self, address: int, data: bytes) -> None:
        with open(f"/proc/{self.memory.pid}/mem", "r+b", buffering=0) as file:
            file.seek(address)
            file.write(data)


@contextmanager
def waiting_jvm(pid: int) -> Iterator[WaitingJvm]:
    try:
        with closing(ProcessMemory(pid)) as memory:
            yield WaitingJvm(memory)
    except (Unreadable, OSError) as failure:
        raise JdkError(f"its live code cannot be changed: {failure}") from None
