"""Turns allocated nodes into an NMethod, with HotSpot's frames, entry barrier and stubs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import starmap
from typing import TYPE_CHECKING

from ..ir import program as ir
from ..nmethod import BarrierRelocation, NMethod, OopImmediate, OopMap, Resume, Routine, Scope, Signature, Watch
from ..nmethod.locations import R10, R15, RAX, RSI, RSP, STACK, XMM0, Location, result_register
from ..vm import POLLING_PAGE, POLLING_WORD, ROUTINES, SAVED_PC
from . import instructions as ops
from . import vector_assembler as vectors
from .assembler import Address, Assembler, Label, at, encode
from .compilation import Compilation
from .graph import Block, Graph, Move, Node
from .options import Optimization
from .stub_calls import StubCalls
from .vector_instructions import SCRATCH_VECTORS

if TYPE_CHECKING:
    from .barriers.barrier_set import BarrierSet

_PAGE_SIZE = 4096
_STACK_BANG = -0x14000
_TRAP_REQUEST = -10


class Emitter:
    def __init__(self, compilation: Compilation, barriers: BarrierSet, graph: Graph, slots: int, base: int) -> None:
        self.compilation, self.barriers, self.graph = compilation, barriers, graph
        self.asm = Assembler(base)
        self.stub_calls = compilation.choose(StubCalls)(compilation, graph, self.asm)
        self.narrow_shift = compilation.layout.narrow_shift
        self.barrier_relocations: dict[int, BarrierRelocation] = {}
        self.watches: dict[int, Watch] = {}
        self.taken = Label()  # where the current conditional branch jumps
        self._slot_bytes = 16 * max(1, (slots + 1) // 2)
        self._labels = {block: Label() for block in graph.blocks}
        self._site = graph.method.site
        self._stubs: list[tuple[Label, int, Callable[[], None]]] = []
        self._site_starts = [(base, self._site)]
        self._traps: dict[tuple[object, ...], Label] = {}
        self._oop_maps: dict[int, OopMap] = {}
        self._scopes: dict[int, Scope] = {}
        self._polls: dict[int, int] = {}
        self._oop_immediates: dict[int, OopImmediate] = {}
        self._null_checks: dict[int, Label] = {}
        self._entry_guard: int | None = None

    def run(self) -> NMethod:
        asm, method, blocks = self.asm, self.graph.method, self.graph.blocks
        asm.op("store", RAX, at(RSP, _STACK_BANG), False)
        asm.raw(b"\x55")  # push rbp
        asm.immediate("sub", RSP, self._slot_bytes)
        guarded = self.first_guarded_node() if self.graph.osr_scope is None else None  # OSR has the runtime do it
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            self._block(block, following, guarded)
        for label, site, emit in self._stubs:
            self._site_starts.append((asm.pc, site))
            asm.bind(label)
            emit()
        self._stubs.clear()  # they refer back to the emitter
        asm.code += b"\xf4"  # hlt
        return NMethod(
            name=method.name,
            collector=self.barriers.collector.name,
            protocol=self.barriers.collector.name,
            base=asm.base,
            code=asm.finish(),
            entry=asm.base,
            frame_size=self._slot_bytes + 16,
            signature=Signature(tuple(parameter.type for parameter in method.parameters), method.result),
            thread=self.barriers.collector.thread_layout,
            poll_budget=self.compilation.options.poll_budget,
            oop_maps=self._oop_maps,
            polls=self._polls,
            call_targets=self.compilation.call_targets,
            oop_immediates=self._oop_immediates,
            entry_guard=self._entry_guard,
            null_checks={pc: asm.base + label.position for pc, label in self._null_checks.items()},
            is_osr=self.graph.osr_scope is not None,
            barrier_relocations=self.barrier_relocations,
            gc_constants=self.barriers.collector.constants,
            narrow_shift=self.narrow_shift,
            vector_size=self.widest_vector(),
            klasses=self.compilation.layout.klasses,
            osr_scope=self.graph.osr_scope,
            watches=self.watches,
            scopes=self._scopes,
            site_starts=self._site_starts,
        )

    def first_guarded_node(self) -> Node | None:
        """Even a method without immediates must be known to the collector before it is on a stack."""
        return self.graph.blocks[0].nodes[0]

    def needs_return_poll(self) -> bool:
        """It also keeps the thread from returning into a frame above the stack watermark."""
        return True

    def widest_vector(self) -> int:
        """A poll preserves this much of each vector register."""
        return self.graph.vector_size

    def can_be_null_check(self, access: Node) -> bool:
        """Only an offset within the unmapped first page is sure to fault."""
        return access.op.faults_first and not access.scale and 0 <= access.offset < _PAGE_SIZE

    def _entry_barrier(self) -> None:
        word = self.barriers.collector.thread_layout.entry_guard
        assert word is not None
        self.asm.align(8)
        self._entry_guard, disarmed = self.asm.pc, Label()
        self.asm.immediate("cmp32", at(R15, word), 0, False)
        self.asm.jump(disarmed, "e")
        self.asm.call(ROUTINES[Routine.ENTRY_BARRIER])
        self.asm.bind(disarmed)

    def _block(self, block: Block, following: Block | None, guarded: Node | None) -> None:
        self.asm.bind(self._labels[block])
        implicit = Optimization.IMPLICIT_NULL_CHECKS in self.compilation.options
        for position, node in enumerate(block.nodes):
            if node is guarded:
                self._entry_barrier()
            if node.site != self._site:
                self._site = node.site
                self._site_starts.append((self.asm.pc, node.site))
            for target, source in node.moves:
                self.move(target, source)
            if implicit and node.op is ops.null_check and self._is_implicit(node, block.nodes[position + 1]):
                self._null_checks[self.asm.pc] = self.uncommon_trap(node)
                continue
            if node is block.nodes[-1] and len(block.successors) == 2:
                moves, label = block.edge_moves[0], self._labels[block.successors[0]]
                self.taken = self.stub(partial(self._leave, moves, label)) if moves else label
            node.op.emit(self, node)
        if block.successors:
            last = block.successors[-1]
            self._leave(block.edge_moves[-1], None if last is following else self._labels[last])

    def _is_implicit(self, check: Node, access: Node) -> bool:
        # With no move in between, the check's oop map still holds at the access.
        return not access.moves and self.can_be_null_check(access) and access.base is check.inputs[0]

    def _leave(self, moves: list[Move], label: Label | None) -> None:
        for target, source in moves:
            self.move(target, source)
        if label:
            self.asm.jump(label)

    def stub(self, emit: Callable[[], None], label: Label | None = None) -> Label:
        """Code that comes after the method's own."""
        label = label or Label()
        self._stubs.append((label, self._site, emit))
        return label

    @contextmanager
    def fast_path(self, condition: str, slow: Callable[[Label], None]) -> Iterator[None]:
        """If the condition holds, runs `slow` out of line instead of the code emitted within."""
        done = self._branch_out(condition, slow)
        yield
        self.asm.bind(done)

    def slow_path(self, condition: str, slow: Callable[[Label], None]) -> None:
        """If the condition holds, runs `slow` out of line. It is given the way back."""
        self.asm.bind(self._branch_out(condition, slow))

    def _branch_out(self, condition: str, slow: Callable[[Label], None]) -> Label:
        done = Label()

        def emit() -> None:
            slow(done)
            self.asm.jump(done)

        self.asm.jump(self.stub(emit), condition)
        return done

    def move(self, target: Location, source: Location | Node) -> None:
        asm = self.asm
        if isinstance(source, Node):
            in_slot = target >= STACK
            asm.immediate("mov", _slot(target) if in_slot else target, source.info, in_slot or source.type != ir.INT)
        elif target == source:
            return
        elif target < XMM0:
            asm.op("mov", target, source if source < STACK else _slot(source))
        elif self.graph.vector_size and source >= XMM0 and (size := self._width(target, source)) > 8:
            through = target if target < STACK else source if source < STACK else SCRATCH_VECTORS[0]
            if through != source:
                asm.raw(vectors.move(through, source if source < STACK else _slot(source), size))
            if through != target:
                asm.raw(vectors.store(through, _slot(target), size))
        elif target < STACK:
            asm.op("movaps" if source < STACK else "movsd", target, source if source < STACK else _slot(source), False)
        elif source < STACK:
            asm.raw(_store_to_slot(source, target))
        else:
            asm.immediate("push", _slot(source), wide=False)
            asm.immediate("pop", _slot(target), wide=False)

    def _width(self, *locations: Location) -> int:
        sizes = (self.graph.slot_sizes.get(location, 8) for location in locations if location >= STACK)
        return min(sizes, default=self.graph.vector_size)

    def spill(self, node: Node) -> None:
        if self.graph.vector_size:
            for register, slot in node.saves:
                self.move(slot, register)
        elif node.saves:
            self.asm.raw(b"".join(starmap(_store_to_slot, node.saves)))

    def is_wide(self, slot_type: str) -> bool:
        return self.compilation.layout.size_of(slot_type) == 8

    def decode_oop(self, target: Location, source: Location) -> None:
        """From the form that it has in a slot."""
        if self.narrow_shift:
            self.asm.op("mov", target, source, False)
            self.asm.immediate("shl", target, self.narrow_shift)
        else:
            self.move(target, source)

    def load_oop(self, target: Location, slot: Address) -> None:
        self.asm.op("mov", target, slot, not self.narrow_shift)
        if self.narrow_shift:
            self.asm.immediate("shl", target, self.narrow_shift)

    def take_input(self, node: Node) -> Location:
        """Starts a two-address instruction: puts the first input in the result's register."""
        self.move(node.register, node.registers[0])
        return node.register

    def address(self, node: Node) -> Address:
        if node.scale:
            return (node.registers[-2], node.offset, node.registers[-1], node.scale)
        return (node.registers[-1], node.offset, 0, 0)

    def load_oop_immediate(self, register: Location, name: str, type_: str) -> None:
        """The runtime fills in the oop when it installs the nmethod."""
        self._oop_immediates[self.asm.pc] = OopImmediate(name, type_)
        self.asm.movabs(register, 0)

    def _record_safepoint(self, node: Node) -> None:
        self._oop_maps[self.asm.pc], self._scopes[self.asm.pc] = node.oop_map, node.scope

    def safepoint_call(self, node: Node, target: int) -> None:
        self.asm.call(target)
        self._record_safepoint(node)

    def call_runtime(self, node: Node, routine: Routine, pass_arguments: Callable[[], None]) -> None:
        """The slow path of a node that `calls_runtime`."""
        self.spill(node)
        pass_arguments()
        self.safepoint_call(node, ROUTINES[routine])
        if node.type != ir.VOID:
            self.move(node.register, RAX)
        for register, slot in node.saves:
            self.move(register, slot)

    def poll(self, node: Node, page: Location) -> None:
        self.asm.op("mov", page, at(R15, POLLING_PAGE))
        self._record_safepoint(node)
        pc = self.asm.pc
        self.asm.op("test", RAX, at(page), False)
        self._polls[pc] = self.asm.pc

    def uncommon_trap(self, node: Node) -> Label:
        def emit() -> None:
            self.spill(node)
            self.asm.immediate("mov", RSI, _TRAP_REQUEST, False)
            self.safepoint_call(node, ROUTINES[Routine.UNCOMMON_TRAP])

        key = (node.state, *node.saves)
        if key not in self._traps:
            self._traps[key] = self.stub(emit)
        return self._traps[key]

    def epilogue(self, node: Node) -> None:
        asm = self.asm
        if node.inputs:
            value = node.registers[0] if node.registers[0] >= 0 else node.inputs[0]
            self.move(result_register(self.graph.method.result), value)
        asm.immediate("add", RSP, self._slot_bytes)
        asm.raw(b"\x5d")  # pop rbp
        if self.needs_return_poll():
            self._return_poll(node.site)
        asm.raw(b"\xc3")  # ret

    def _return_poll(self, site: int) -> None:
        asm, poll_pc = self.asm, self.asm.pc
        self._scopes[poll_pc] = Scope(site, Resume.AFTER)
        asm.op("cmp", RSP, at(R15, POLLING_WORD))

        def emit() -> None:
            asm.movabs(R10, poll_pc)
            asm.op("store", R10, at(R15, SAVED_PC))
            asm.call(ROUTINES[Routine.SAFEPOINT_BLOB], tail=True)

        asm.jump(self.stub(emit), "a")


def _slot(location: Location) -> Address:
    return (RSP, location - STACK, 0, 0)


@lru_cache(maxsize=1 << 12)
def _store_to_slot(register: Location, slot: Location) -> bytes:
    return encode("store" if register < XMM0 else "storesd", register, _slot(slot), register < XMM0)
