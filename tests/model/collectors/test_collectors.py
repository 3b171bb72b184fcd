"""Each collector against a plain object graph, under any interleaving of mutator and GC steps."""

from functools import partial

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from oopsieve.fuzz.cases.registry import COLLECTORS
from oopsieve.model.collectors.heap import OFFSET_MASK
from oopsieve.model.collectors.roots import CodeRoots, Roots
from oopsieve.model.collectors.zgc_single import ZgcSingle
from oopsieve.model.machine.initial_heap import InitialHeap
from oopsieve.model.machine.runtime_heap import RuntimeHeap
from oopsieve.model.memory import POISON, Memory
from oopsieve.model.vm import Layout
from support import NODES, case_of

LAYOUT = Layout(
    case_of(
        f"{NODES} static WeakReference<Node> weak; void main(Node p) {{ p = a; weak = new WeakReference<Node>(p); }}"
        "run main(b);"
    ).program
)
MEMORY = Memory()
NEXT, OTHER, VALUE = range(3)
WEAK, CONSTANT = range(2)  # the statics
registers, links, selections = st.integers(0, 2), st.sampled_from([NEXT, OTHER]), st.integers(0, 255)


def advance(collector, phase, selection, roots):
    for step in collector.route(phase):
        collector.step(step, selection, roots)


class Mutator(RuleBasedStateMachine):
    """Objects are told apart by their `value`. `graph` maps each to its two links."""

    def __init__(self, collector_class, layout):
        super().__init__()
        initial = InitialHeap(MEMORY, layout, collector_class)
        self.collector = initial.start(MEMORY, collector_class)
        self.heap = RuntimeHeap(self.collector, layout)
        self.collector.code = [CodeRoots([initial.oops["a"]], self.collector.epoch, self.collector.epoch)]
        self.oops = [initial.oops["a"], initial.oops["b"], 0]
        self.expected = [1, 2, None]
        self.graph = {1: [2, 1], 2: [1, 2]}
        self.referent = None

    def usable(self, register):
        return self.collector.usable(self.oops[register])

    def reachable(self):
        names, pending = set(), [1, *self.expected]
        while pending:
            if (name := pending.pop()) and name not in names:
                names.add(name)
                pending += self.graph[name]
        return names

    @rule(register=registers)
    def allocate(self, register):
        name = len(self.graph) + 1
        self.oops[register], self.expected[register] = self.heap.allocate("Node", 0), name
        self.heap.store(self.oops[register], VALUE, name)
        self.graph[name] = [None, None]

    @rule(base=registers, link=links, result=registers)
    def load(self, base, link, result):
        if self.expected[base]:
            self.oops[result] = self.heap.load(self.usable(base), link) or 0
            self.expected[result] = self.graph[self.expected[base]][link]

    @rule(base=registers, link=links, source=registers)
    def store(self, base, link, source):
        if self.expected[base]:
            self.heap.store(self.usable(base), link, self.usable(source))
            self.graph[self.expected[base]][link] = self.expected[source]

    @rule(source=registers)
    def refer_weakly(self, source):
        reference = self.heap.allocate("WeakReference<Node>", 0)
        self.heap.store(reference, 0, self.usable(source))
        self.heap.store(self.heap.mirror, WEAK, reference)
        self.referent = self.expected[source]

    @rule(result=registers)
    def get_referent(self, result):
        if self.referent:
            oop = self.heap.get_referent(0, self.heap.load(self.heap.mirror, WEAK))
            assert oop or self.referent not in self.reachable()
            self.referent = self.referent if oop else None
            self.oops[result], self.expected[result] = oop or 0, self.referent

    @rule(register=registers)
    def enter_nmethod(self, register):
        assert self.collector.enter(self.collector.code[0])
        self.oops[register], self.expected[register] = self.collector.code[0].oops[0], 1

    @rule(selection=selections)
    def work(self, selection):
        self.collector.work(selection)

    @rule(data=st.data(), selection=selections)
    def pause(self, data, selection):
        phase = data.draw(st.sampled_from(self.collector.transitions[self.collector.phase]))
        self.collector.step(phase, selection, Roots(self.oops))

    @invariant()
    def roots_name_the_same_objects(self):
        for oop, name in zip(self.oops, self.expected, strict=True):
            assert self.collector.is_valid(oop)
            assert (self.heap.load(oop, VALUE) if oop else None) == name

    def teardown(self):
        """Only now is the whole graph loaded, as loading heals it. A few more cycles must leave nothing else."""
        phases = list(self.collector.transitions)
        for phase in (*phases, *phases, *phases, *phases, phases[0]):
            advance(self.collector, phase, 0xFF, Roots(self.oops))
        self.collector.work(0xFF)
        seen, pending = {}, [self.heap.load(self.heap.mirror, CONSTANT), *map(self.usable, range(3))]
        while pending:
            if (oop := pending.pop()) and oop not in seen:
                *links, seen[oop] = self.heap.contents(oop)[1]
                assert [link and self.heap.load(link, VALUE) for link in links] == self.graph[seen[oop]]
                pending += links
        assert sorted(seen.values()) == sorted(self.reachable())
        assert sum(cell.klass.name == "Node" for cell in self.collector.heap.cells.values()) == len(seen)


@pytest.mark.parametrize("gc", COLLECTORS)
def test_a_collector_keeps_the_graph_and_nothing_else(gc):
    runtime = COLLECTORS[gc].runtime
    for layout in (LAYOUT, LAYOUT.compressed) if runtime.compresses_oops else (LAYOUT,):
        machine = partial(Mutator, runtime, layout)
        run_state_machine_as_test(machine, settings=settings(max_examples=40, stateful_step_count=60))


def test_zgc_poisons_what_it_moves_and_later_reuses_the_address():
    initial = InitialHeap(MEMORY, LAYOUT, ZgcSingle)
    collector, roots, homes = initial.start(MEMORY, ZgcSingle), Roots([initial.oops["a"]]), {}
    for _ in range(30):
        old = roots.oops[0] & OFFSET_MASK
        advance(collector, "relocate", 0xFF, roots)
        assert roots.oops[0] & OFFSET_MASK != old
        assert MEMORY.heap_words[old >> 3] == POISON
        collector.work(0xFF)
        for offset, cell in collector.heap.cells.items():
            homes.setdefault(offset, set()).add(cell.identity)
    assert max(map(len, homes.values())) > 1
