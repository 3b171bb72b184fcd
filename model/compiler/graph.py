"""The compiler's form of a method: machine nodes in SSA form, in a control-flow graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from ..ir import program as ir
from ..nmethod import OopMap, Resume, Scope
from ..nmethod.locations import Location

DERIVED = "<derived>"  # the type of an address inside the object that is the node's first input
NARROW = "<narrow>"  # the type of a compressed oop


class Effect(IntEnum):
    PURE = auto()
    LOAD = auto()  # must stay below stores and calls
    RESOLVE = auto()  # must stay below safepoints too
    PINNED = auto()  # never moves, but may be dropped if unused
    GUARD = auto()
    STORE = auto()
    SAFEPOINT = auto()
    CALL = auto()
    BRANCH = auto()


REMOVABLE = (Effect.PURE, Effect.LOAD, Effect.RESOLVE, Effect.PINNED)
SAFEPOINTS = (Effect.SAFEPOINT, Effect.CALL)


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    """A kind of node: what the passes must know of it. One that has code is a `macro_assembler.Instruction`."""

    name: str
    effect: Effect
    reuses_input: bool = False  # the result may take the first input's register; else it takes no input's
    immediate: int | None = None  # the input that may be a small constant
    temps: int = 0
    fixed: tuple[Location, ...] = ()  # registers that it destroys; the result is in the first
    calls_leaf: bool = False
    calls_runtime: bool = False  # its slow path is a safepoint that destroys every register
    faults_first: bool = False  # its first instruction accesses memory, so it can be a null check
    accesses_slot: bool = False  # its operands go to its slot, and a reference that it yields comes from there
    follows_input: bool = False  # nothing may come between it and its first input


CONSTANT, PARAMETER, PHI = (Op(name, Effect.PURE) for name in ("constant", "parameter", "phi"))

Move = tuple[Location, "Location | Node"]  # (destination, source or constant)


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """
    A heap access has its operands first, then its base, then an index if `scale` is not 0.
    Sets of nodes are ints, with one `bit` per node. Small constants have none and no location.
    """

    op: Op
    type: str
    inputs: list[Node]
    site: int
    info: Any
    bit: int
    state: DeoptState | None = None
    control: tuple[Node, ...] = ()  # the guards that make it safe to execute
    offset: int = 0
    scale: int = 0
    slot_type: str = ""
    elided: bool = False
    raw: bool = False  # an access that is not tagged for the barrier set

    # Filled in by the register allocator.
    register: Location = -1
    slot: Location = -1
    moves: list[Move] = field(init=False)
    registers: list[Location] = field(init=False)  # one per input; -1 for an immediate
    temps: list[Location] = field(init=False)
    live_registers: dict[Location, int] = field(init=False)  # each with its live bytes
    saves: list[tuple[Location, Location]] = field(init=False)  # (register, slot), for its slow path
    oop_map: OopMap = field(init=False)
    scope: Scope = field(init=False)

    @property
    def base_position(self) -> int:
        return len(self.inputs) - (2 if self.scale else 1)

    @property
    def base(self) -> Node:
        return self.inputs[self.base_position]


@dataclass(eq=False, slots=True)
class DeoptState:
    """The locals that the interpreter needs in order to take over at a site."""

    site: int
    resume: Resume
    variables: Sequence[ir.Local]
    values: list[Node]


@dataclass(eq=False, slots=True)
class Block:
    """Its last node is a branch. A conditional one jumps to successor 0 and falls to successor 1."""

    nodes: list[Node] = field(default_factory=list)
    phis: list[Node] = field(default_factory=list)
    predecessors: list[Block] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)
    edge_moves: list[list[Move]] = field(default_factory=list)


@dataclass(slots=True)
class Loop:
    """A bottom-tested loop: `header` has `preheader` and `latch` as its predecessors, in that order."""

    preheader: Block
    header: Block
    latch: Block
    blocks: list[Block]
    entry_state: DeoptState
    entry_test: Node | None  # the branch round the loop, if it may run no trip


class Graph:
    """`blocks` is in reverse postorder, which is also the order of the code."""

    def __init__(self, method: ir.Method) -> None:
        self.method = method
        self.blocks: list[Block] = []
        self.loops: list[Loop] = []  # inner ones first
        self.parameters: list[Node] = []
        self.osr_scope: Scope | None = None
        self.vector_size = 0  # of its widest vector; the register allocator fills in this and the next
        self.slot_sizes: dict[Location, int] = {}  # of the stack slots that are wider than a word
        self.next_bit = 1
        self._constants: dict[tuple[str, int], Node] = {}

    def node(self, op: Op, type_: str, inputs: list[Node], site: int, info: Any = None) -> Node:
        bit = self.next_bit
        self.next_bit = bit << 1
        return Node(op, type_, inputs, site, info, bit)

    def access(self, op: Op, type_: str, operands: list[Node], like: Node) -> Node:
        """Makes a node with the same address as `like`."""
        node = self.node(op, type_, operands + like.inputs[like.base_position :], like.site)
        node.offset, node.scale, node.slot_type = like.offset, like.scale, like.slot_type
        return node

    def constant(self, type_: str, value: int) -> Node:
        if (type_, value) not in self._constants:
            self._constants[type_, value] = Node(CONSTANT, type_, [], -1, value, 0)
        return self._constants[type_, value]

    def nodes(self) -> Iterator[Node]:
        for block in self.blocks:
            yield from block.phis
            yield from block.nodes

    def dissolve(self) -> None:
        """Breaks the graph's cycles. Left to Python's cycle collector, freeing it would double its cost."""
        for block in self.blocks:
            block.successors.clear()
            block.predecessors.clear()
            for phi in block.phis:
                phi.inputs.clear()

    def replace_inputs(self, replacements: Mapping[Node, Node]) -> None:
        for node in self.nodes():
            for position, value in enumerate(node.inputs):
                if value in replacements and replacements[value] is not node:
                    node.inputs[position] = replacements[value]

    def replace_in_states(self, replacements: Mapping[Node, Node]) -> None:
        for state in {node.state for node in self.nodes() if node.state}:
            state.values = [replacements.get(value, value) for value in state.values]


class Dominators:
    """The dominator tree, held as each block's set of ancestors."""

    def __init__(self, graph: Graph) -> None:
        self._bits = {block: 1 << number for number, block in enumerate(graph.blocks)}
        self._ancestors: dict[Block, int] = {}
        for block in graph.blocks:
            # The graph is reducible, so a back edge, whose source is not known yet, changes nothing.
            shared = -1 if block.predecessors else 0
            for predecessor in block.predecessors:
                shared &= self._ancestors.get(predecessor, -1)
            self._ancestors[block] = shared | self._bits[block]

    def dominates(self, above: Block, below: Block) -> bool:
        return bool(self._ancestors[below] & self._bits[above])
