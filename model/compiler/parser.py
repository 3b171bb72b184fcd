"""Builds SSA from a method's statements. Every loop comes out bottom-tested, with a poll on each trip."""

from __future__ import annotations

from typing import NamedTuple

from ..ir import program as ir
from ..ir.walk import assigned_local
from ..nmethod import Resume
from ..nmethod.locations import argument_locations
from . import instructions as ops
from .compilation import Compilation
from .graph import PARAMETER, PHI, Block, Graph, Loop, Node
from .graph_kit import GraphKit

_UNCONNECTED = Block()


class _Edge(NamedTuple):
    """A successor of `block` that is still to be made, and the locals on the way there."""

    block: Block
    position: int
    values: dict[str, Node]


class Parser(GraphKit):
    def __init__(self, compilation: Compilation, method: ir.Method) -> None:
        super().__init__(compilation, method)
        self._entries = compilation.entries
        self._breaks: list[_Edge] = []

    def run(self) -> Graph:
        graph, method = self.graph, self.graph.method
        locations = argument_locations([parameter.type for parameter in method.parameters])
        for parameter, location in zip(method.parameters, locations, strict=True):
            graph.parameters.append(graph.node(PARAMETER, parameter.type, [], method.site, location))
            self.values[parameter.name] = graph.parameters[-1]
        for local in method.locals:
            self.values[local.name] = self.value(ir.zero(local.type))
        end = ir.Return(method.site, None if method.result == ir.VOID else ir.zero(method.result))
        self._statements((*method.body, end))
        return graph

    def _statements(self, block: ir.Block) -> bool:
        """Returns whether control reaches the end."""
        for statement in block:
            self.move_to(statement.site, Resume.BEFORE)
            if isinstance(statement, ir.Assign):
                if isinstance(statement.target, ir.Local):
                    self.values[statement.target.name] = self.value(statement.value)
                else:
                    self.access(ops.store, ir.VOID, statement.target, (statement.value,))
            elif isinstance(statement, ir.Atomic):
                self._atomic(statement)
            elif isinstance(statement, ir.Call):
                self._call(statement)
            elif isinstance(statement, ir.Poll):
                self.move_to(statement.site, Resume.AFTER)
                self.with_state(ops.poll, ir.VOID, [])
            elif isinstance(statement, ir.Break):
                self._breaks.append(self._goto())
                return False
            elif isinstance(statement, ir.Return):
                self.append(ops.method_return, ir.VOID, [self.value(statement.value)] if statement.value else [])
                return False
            elif not (self._if(statement) if isinstance(statement, ir.If) else self._loop(statement)):
                return False
        return True

    def _atomic(self, atomic: ir.Atomic) -> None:
        op = ops.exchange if atomic.kind is ir.AtomicKind.XCHG else ops.compare_and_swap
        type_ = ir.INT if atomic.kind is ir.AtomicKind.CAS else atomic.slot.type
        node = self.access(op, type_, atomic.slot, atomic.operands)
        if atomic.result:
            self.values[atomic.result.name] = node

    def _call(self, call: ir.Call) -> None:
        arguments = [self.value(argument) for argument in call.arguments]
        self.move_to(call.site, Resume.AFTER)
        type_ = call.result.type if call.result else ir.VOID
        node = self.with_state(ops.call, type_, arguments, self._entries[call.method])
        if call.result:
            self.values[call.result.name] = node

    def _if(self, statement: ir.If) -> bool:
        otherwise, then = self._branch(statement.test, jump_if=False)
        tested = self.block.nodes[-1].inputs
        known, ends = self.known, []
        for edge, arm, when_not_null in ((then, statement.then, "!="), (otherwise, statement.otherwise, "==")):
            if edge is otherwise and not arm:
                ends.append(edge)
                continue
            self.known = dict(known)
            self._start([edge])
            if statement.test.op == when_not_null and statement.test.right.type == ir.NULL:
                self.assume_not_null(tested[0])
            if self._statements(arm):
                ends.append(self._goto())
        self.known = known
        return self._start(ends)

    def _loop(self, loop: ir.Loop) -> bool:
        exits, entry_test = [], None
        if loop.counter:
            self.values[loop.counter.local.name] = self.value(loop.counter.start)
        if loop.top_tested:
            self.move_to(loop.site, Resume.AT_TEST)
            skip, enter = self._branch(loop.test, jump_if=False)
            exits, entry_test = [skip], self.block.nodes[-1]
            self._start([enter])
        preheader, entry_state, first_bit = self.block, self.state(), self.graph.next_bit
        first_block = len(self.graph.blocks)
        self._start([self._goto()])
        header = self.block
        assigned = {local: None for s in ir.statements_in((loop,)) if (local := assigned_local(s))}
        for local in assigned:
            header.phis.append(self.graph.node(PHI, local.type, [self.values[local.name]], loop.site))
            self.values[local.name] = header.phis[-1]

        known, self.known = self.known, dict(self.known)
        outer_breaks, self._breaks = self._breaks, []
        if self._statements(loop.body):
            self.move_to(loop.site, Resume.AT_TEST)
            if counter := loop.counter:
                step = ir.Binary(counter.local.type, "+", counter.local, ir.Literal(counter.local.type, counter.stride))
                self.values[counter.local.name] = self.value(step)
            self.with_state(ops.poll, ir.VOID, [])
            back, leave = self._branch(loop.test, jump_if=True)
            _connect(back, header)
            for local, phi in zip(assigned, header.phis, strict=True):
                phi.inputs.append(self.values[local.name])
            exits.append(leave)
            blocks = self.graph.blocks[first_block:]
            self.graph.loops.append(Loop(preheader, header, self.block, blocks, entry_state, entry_test, first_bit))
        exits += self._breaks
        self.known, self._breaks = known, outer_breaks
        return self._start(exits)

    def _goto(self) -> _Edge:
        self.append(ops.goto, ir.VOID, [])
        self.block.successors = [_UNCONNECTED]
        return _Edge(self.block, 0, self.values)

    def _branch(self, test: ir.Compare, jump_if: bool) -> tuple[_Edge, _Edge]:
        op = ops.double_branch if test.left.type == ir.DOUBLE else ops.branch
        self.append(op, ir.VOID, [self.value(test.left), self.value(test.right)], ops.Test(test.op, jump_if))
        self.block.successors = [_UNCONNECTED, _UNCONNECTED]
        return _Edge(self.block, 0, self.values), _Edge(self.block, 1, self.values)

    def _start(self, edges: list[_Edge]) -> bool:
        """Continues in a new block that the edges lead to, if there are any."""
        if not edges:
            return False
        self.block = Block()
        self.graph.blocks.append(self.block)
        self.values = dict(edges[0].values)
        for edge in edges:
            _connect(edge, self.block)
        differing = {
            name for edge in edges[1:] for name, value in self.values.items() if edge.values[name] is not value
        }
        for local in self._variables if differing else ():
            if local.name in differing:
                inputs = [edge.values[local.name] for edge in edges]
                self.block.phis.append(self.graph.node(PHI, local.type, inputs, self.site))
                self.values[local.name] = self.block.phis[-1]
        return True


def _connect(edge: _Edge, successor: Block) -> None:
    edge.block.successors[edge.position] = successor
    successor.predecessors.append(edge.block)
