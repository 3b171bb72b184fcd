"""The passes, in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..ir import program as ir
from ..nmethod import CallTarget, NMethod, Routine
from ..vm import CODE_BASE, RUNTIME_TARGETS, Layout
from .barriers.barrier_set import BarrierSet
from .compilation import Compilation
from .dead_code import remove_dead_code
from .derived_pointers import share_element_addresses
from .emitter import Emitter
from .loops import optimize_loops
from .options import Optimization, Options
from .parser import Parser
from .register_allocator import RegisterAllocator
from .scheduler import Scheduler

_CODE_ALIGNMENT = 64


class Build(NamedTuple):
    nmethods: tuple[NMethod, ...]
    counts: Counter[str]  # what the passes did


def compile_program(
    program: ir.Program, layout: Layout, barrier_set: type[BarrierSet], options: Options, overrides: Mapping[type, type]
) -> Build:
    compilation = Compilation(layout, options, overrides, dict(RUNTIME_TARGETS))
    nmethods, base = [], CODE_BASE
    for method in program.methods:
        nmethod = _compile_method(compilation, barrier_set, method, base)
        compilation.entries[method.name] = nmethod.entry
        compilation.call_targets[nmethod.entry] = CallTarget(method.name, Routine.JAVA, nmethod.signature)
        nmethods.append(nmethod)
        base += len(nmethod.code) + -len(nmethod.code) % _CODE_ALIGNMENT
    return Build(tuple(nmethods), compilation.counts)


def _compile_method(compilation: Compilation, barrier_set: type[BarrierSet], method: ir.Method, base: int) -> NMethod:
    options, choose = compilation.options, compilation.choose
    graph = choose(Parser)(compilation, method).run()
    optimize_loops(compilation, graph)
    remove_dead_code(graph)
    barriers = choose(barrier_set)(compilation, graph)
    barriers.expand()
    if Optimization.DERIVED_POINTERS in options:
        share_element_addresses(graph)
    if Optimization.SCHEDULING in options:
        choose(Scheduler)(compilation, graph).run()
    slots = choose(RegisterAllocator)(compilation, graph).run()
    barriers.analyze_late()
    nmethod = choose(Emitter)(compilation, barriers, graph, slots, base).run()
    graph.dissolve()
    return nmethod
