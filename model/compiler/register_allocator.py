"""Assigns registers and stack slots in one pass over the blocks.

A value is in at most one register, and may be in its own stack slot as well. When registers
run out, the one used longest ago is spilled. The first edge into a block decides where its
values are; later edges move them there. A register whose value is dead counts as free.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..ir import program as ir
from ..isa.x86 import registers as loc
from ..nmethod import VECTOR_SIZES
from ..nmethod.locations import STACK, Location
from .allocatable_registers import allocatable
from .compilation import Compilation
from .graph import Block, DeoptState, Effect, Graph, Move, Node
from .instructions import goto
from .liveness import Liveness
from .oop_maps import OopMapBuilder
from .parallel_move import sequence

_IN_XMM = frozenset((ir.DOUBLE, *VECTOR_SIZES))


class RegisterAllocator:
    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.graph, self.counts = graph, compilation.counts
        self.general, self.floating = allocatable(compilation.options.registers)
        self.maps = compilation.choose(OopMapBuilder)()
        self.liveness = Liveness(graph)
        values = (*graph.parameters, *graph.nodes())
        self.pointers = sum(node.bit for node in values if ir.is_reference(node.type))
        graph.vector_size = max(VECTOR_SIZES.get(type_, 0) for type_ in {node.type for node in values})
        self.traps: dict[DeoptState, Node] = {}
        self.slot_count = 0
        self.slot_owners: dict[int, Node] = {}  # by bit
        self.scratch: Location | None = None
        self.entries: dict[Block, tuple[dict[Node, Location], int]] = {}
        # The state at the current node.
        self.registers = {parameter: parameter.info for parameter in graph.parameters}  # oldest use first
        self.holders: dict[Location, Node] = {}
        self.spilled = 0
        self.locked: list[Location] = []
        self.moves: list[Move] = []

    def run(self) -> int:
        """Returns the number of stack slots."""
        self.entries[self.graph.blocks[0]] = self.registers, 0
        for block in self.graph.blocks:
            registers, self.spilled = self.entries[block]
            self.registers = dict(registers)
            self.holders = {register: value for value, register in registers.items()}
            uses = self.liveness.uses[block]
            for node, used, after in zip(block.nodes, uses, self.liveness.live_after_each(block), strict=True):
                self.moves = node.moves = []
                after &= ~node.bit
                if node.op is goto:
                    continue
                if node.op.effect is Effect.CALL:
                    self._call(node, after)
                else:
                    self._node(node, after | used, after)
            block.edge_moves = [self._edge(block, successor) for successor in block.successors]
        return self.slot_count

    def _node(self, node: Node, live: int, after: int) -> None:
        op, registers = node.op, self.registers
        locked = self.locked = list(op.fixed)
        for value in node.inputs:
            if value in registers:
                locked.append(registers[value])
        for register in op.fixed:
            if register in self.holders:
                self._evict(self.holders[register], live)
        node.registers = assigned = []
        for position, value in enumerate(node.inputs):
            if value in registers:
                registers[value] = registers.pop(value)  # now the latest to be used
                assigned.append(registers[value])
            else:
                assigned.append(-1 if position == op.immediate and not value.bit else self._load(value, live))
        if op.temps:
            node.temps = [self._take(self.general, live) for _ in range(op.temps)]
        if node.type != ir.VOID:
            if op.fixed:
                node.register = op.fixed[0]
            elif op.reuses_input and not node.inputs[0].bit & after:
                node.register = node.registers[0]
            else:
                node.register = self._take(self._class_of(node), live)
        if op.calls_leaf:
            node.live_registers = {register: 8 for register in assigned if register >= 0} | {
                register: VECTOR_SIZES.get(value.type, 8) for value, register in registers.items() if value.bit & live
            }
        if node.state:
            if op.effect is Effect.GUARD:
                self._describe_trap(node, node.state)
            elif op.calls_runtime:
                survivors = after | self.liveness.state_uses[node.state]
                node.saves = self._saves(survivors)
                self._describe(node, survivors, {}, survivors)
            else:
                self._describe(node, live, registers, self.spilled)
        if node.type != ir.VOID:
            self._define(node, node.register)

    def _call(self, node: Node, after: int) -> None:
        assert node.state
        live = after | self.liveness.state_uses[node.state]
        targets = loc.argument_locations([argument.type for argument in node.inputs])
        arguments = dict(zip(targets, map(self._source, node.inputs), strict=True))
        for value, register in list(self.registers.items()):
            if register != loc.RBP:
                self._evict(value, live)
        self.moves += sequence(arguments, self._scratch_slot)
        self._describe(node, live, self.registers, self.spilled)
        if node.type != ir.VOID:
            self._define(node, loc.result_register(node.type))

    def _describe_trap(self, node: Node, state: DeoptState) -> None:
        """Nothing runs after a trap, so only the interpreter's locals live there, each in its slot."""
        live = self.liveness.state_uses[state]
        node.saves = self._saves(live & ~self.spilled)
        if first := self.traps.get(state):
            node.oop_map, node.scope = first.oop_map, first.scope
        else:
            self._describe(node, live, {}, live)
            self.traps[state] = node

    def _saves(self, values: int) -> list[tuple[Location, Location]]:
        """Returns the registers that a slow path must spill, with their slots. The main path's state is unchanged."""
        return [(register, self._slot(value)) for value, register in self.registers.items() if value.bit & values]

    def _describe(self, node: Node, live: int, registers: dict[Node, Location], spilled: int) -> None:
        assert node.state
        live &= self.pointers
        copies = [(value, register) for value, register in registers.items() if value.bit & live]
        copies += [(value, value.slot) for value in self._in_slots(spilled & live)]
        node.oop_map, node.scope = self.maps.oop_map(node, copies), self.maps.scope(node.state, registers)
        if node.oop_map.derived:
            self.counts["derived_pointers"] += len(node.oop_map.derived)

    def _edge(self, block: Block, successor: Block) -> list[Move]:
        position = successor.predecessors.index(block)
        sources = {phi: phi.inputs[position] for phi in successor.phis}
        if successor not in self.entries:
            self.entries[successor] = self._choose_entry(sources, self.liveness.live_in[successor])
            if not sources:
                return []
        registers, spilled = self.entries[successor]
        wanted: dict[Location, Location | Node] = {
            register: self._source(sources.get(value, value))
            for value, register in registers.items()
            if value in sources or self.registers.get(value) != register
        }
        # A phi's slot holds its previous value, and so is never up to date.
        for value in self._in_slots(spilled & (~self.spilled | sum(phi.bit for phi in sources))):
            wanted[value.slot] = self._source(sources.get(value, value))
        return sequence(wanted, self._scratch_slot)

    def _choose_entry(self, sources: dict[Node, Node], live: int) -> tuple[dict[Node, Location], int]:
        registers = {value: register for value, register in self.registers.items() if value.bit & live}
        spilled, taken = self.spilled & live, set(registers.values())
        for phi, source in sources.items():
            preferred = (self.registers[source],) if source in self.registers else ()
            register = next((r for r in preferred + self._class_of(phi) if r not in taken), None)
            if register is None:
                self._slot(phi)
                spilled |= phi.bit
            else:
                registers[phi] = register
                taken.add(register)
        return registers, spilled

    def _class_of(self, value: Node) -> tuple[Location, ...]:
        return self.floating if value.type in _IN_XMM else self.general

    def _source(self, value: Node) -> Location | Node:
        return self.registers.get(value, value.slot) if value.bit else value

    def _load(self, value: Node, live: int) -> Location:
        register = self._take(self._class_of(value), live)
        self.moves.append((register, self._source(value)))
        if value.bit:
            self.registers[value], self.holders[register] = register, value
        return register

    def _take(self, candidates: tuple[Location, ...], live: int) -> Location:
        """Empties a register and locks it for the current node."""
        locked, holders = self.locked, self.holders
        for register in candidates:
            holder = holders.get(register)
            if (holder is None or not holder.bit & live) and register not in locked:
                break
        else:
            holder, register = next(p for p in self.registers.items() if p[1] in candidates and p[1] not in locked)
        if holder and holder.bit & live:
            self._evict(holder, live)
        elif holder:
            del self.registers[holder], holders[register]
        locked.append(register)
        return register

    def _evict(self, value: Node, live: int) -> None:
        register = self.registers.pop(value)
        del self.holders[register]
        if value.bit & live & ~self.spilled:
            self.moves.append((self._slot(value), register))
            self.spilled |= value.bit
            self.counts["spills"] += 1

    def _define(self, node: Node, register: Location) -> None:
        if register in self.holders:
            del self.registers[self.holders[register]]
        self.registers[node], self.holders[register] = register, node

    def _slot(self, value: Node) -> Location:
        if value.slot < 0:
            value.slot = self._new_slot(VECTOR_SIZES.get(value.type, 8))
            self.slot_owners[value.bit] = value
        return value.slot

    def _scratch_slot(self) -> Location:
        if self.scratch is None:
            self.scratch = self._new_slot(self.graph.vector_size or 8)
        return self.scratch

    def _new_slot(self, size: int) -> Location:
        slot = STACK + 8 * self.slot_count
        self.slot_count += size >> 3
        if size > 8:
            self.graph.slot_sizes[slot] = size
        return slot

    def _in_slots(self, values: int) -> Iterator[Node]:
        while values:
            lowest = values & -values
            yield self.slot_owners[lowest]
            values ^= lowest
