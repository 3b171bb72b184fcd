"""Compiles a program by running the passes in order on each of its methods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..ir import program as ir
from ..ir.races import raced_names
from ..memory import CODE_BASE
from ..nmethod import CallTarget, NMethod, Routine
from ..vm import Layout, runtime_targets
from .barriers.barrier_set import BarrierSet
from .compilation import Compilation
from .compressed_oops import compress_oops
from .dead_code import remove_dead_code
from .derived_pointers import SharedAddresses
from .emitter import Emitter
from .graph import Graph
from .graph_pass import GraphPass
from .loops import optimize_loops
from .options import Optimization, Options
from .osr import OsrEntry, osr_entry
from .parser import Parser
from .register_allocator import RegisterAllocator
from .scheduler import Scheduler

_CODE_ALIGNMENT = 64

Passes = tuple[type[GraphPass], ...]
BEFORE_LOOPS: Passes = ()
AFTER_BARRIERS: Passes = (SharedAddresses, Scheduler)
OPTIONAL_PASSES = (*BEFORE_LOOPS, *AFTER_BARRIERS)
SWITCHES = tuple(dict.fromkeys((*Optimization, *(optional.switch for optional in OPTIONAL_PASSES))))


class Build(NamedTuple):
    nmethods: tuple[NMethod, ...]
    counts: Counter[str]  # what the passes did


def compile_program(
    program: ir.Program, layout: Layout, barrier_set: type[BarrierSet], options: Options, overrides: Mapping[type, type]
) -> Build:
    collector = barrier_set.collector
    if collector.compresses_oops and Optimization.COMPRESSED_OOPS in options:
        layout = layout.compressed
    targets = runtime_targets(collector.barrier_routines)
    compilation = Compilation(
        layout, options, overrides, barrier_set.copies_into_dirty_memory, targets, raced_names(program)
    )
    nmethods, base = [], CODE_BASE
    for method in program.methods:
        compilation.entries[method.name] = base
        versions: list[OsrEntry | None] = [None]  # None stands for the version that is entered by a call
        if Optimization.OSR in options and (entry := osr_entry(method, options.scheduling_seed)):
            versions.append(entry)
        for osr in versions:
            nmethods.append(_compile_method(compilation, barrier_set, method, osr, base))
            base += len(nmethods[-1].code) + -len(nmethods[-1].code) % _CODE_ALIGNMENT
        targets[compilation.entries[method.name]] = CallTarget(method.name, Routine.JAVA, nmethods[-1].signature)
    return Build(tuple(nmethods), compilation.counts)


def _compile_method(
    compilation: Compilation, barrier_set: type[BarrierSet], method: ir.Method, osr: OsrEntry | None, base: int
) -> NMethod:
    choose = compilation.choose
    graph = choose(Parser)(compilation, method, osr).run()
    _run_optional(BEFORE_LOOPS, compilation, graph)
    optimize_loops(compilation, graph)
    remove_dead_code(graph)
    barriers = choose(barrier_set)(compilation, graph)
    barriers.expand()
    if compilation.layout.narrow_shift:
        compress_oops(graph)
    _run_optional(AFTER_BARRIERS, compilation, graph)
    slots = choose(RegisterAllocator)(compilation, graph).run()
    barriers.analyze_late()
    nmethod = choose(Emitter)(compilation, barriers, graph, slots, base).run()
    graph.dissolve()
    return nmethod


def _run_optional(passes: Passes, compilation: Compilation, graph: Graph) -> None:
    for optional in passes:
        if optional.switch in compilation.options:
            compilation.choose(optional)(compilation, graph).run()
