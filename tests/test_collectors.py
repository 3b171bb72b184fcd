"""Each collector against a plain object graph, under any interleaving of mutator and GC steps."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from oopsieve.model.collectors.collector import CodeRoots, Roots
from oopsieve.model.collectors.heap import OFFSET_MASK
from oopsieve.model.collectors.shenandoah_brooks import ShenandoahBrooks
from oopsieve.model.collectors.zgc_single import ZgcSingle
from oopsieve.model.machine.runtime_heap import InitialHeap, RuntimeHeap
from oopsieve.model.memory import POISON, Memory
from oopsieve.model.vm import Layout
from support import with_nodes

LAYOUT = Layout(with_nodes("p = a;").program)
MEMORY = Memory()
NEXT, OTHER, VALUE = range(3)
registers, links, selections = st.integers(0, 2), st.sampled_from([NEXT, OTHER]), st.integers(0, 255)


class Mutator(RuleBasedStateMachine):
    """Objects are told apart by their `value`. `graph` maps each to its two links."""

    def __init__(self):
        super().__init__()
        initial = InitialHeap(MEMORY, LAYOUT, self.collector_class)
        self.collector = initial.start(MEMORY)
        self.heap = RuntimeHeap(self.collector, LAYOUT)
        self.collector.code = [CodeRoots([initial.oops["a"]], self.collector.epoch)]
        self.oops = [initial.oops["a"], initial.oops["b"], 0]
        self.expected = [1, 2, None]
        self.graph = {1: [2, 1], 2: [1, 2]}

    def writable(self, register):
        return self.collector.fix_root(self.oops[register])

    @rule(register=registers)
    def allocate(self, register):
        name = len(self.graph) + 1
        self.oops[register], self.expected[register] = self.heap.allocate("Node", 0), name
        self.heap.store(self.oops[register], VALUE, name)
        self.graph[name] = [None, None]

    @rule(base=registers, link=links, result=registers)
    def load(self, base, link, result):
        if self.expected[base]:
            self.oops[result] = self.heap.load(self.writable(base), link) or 0
            self.expected[result] = self.graph[self.expected[base]][link]

    @rule(base=registers, link=links, source=registers)
    def store(self, base, link, source):
        if self.expected[base]:
            self.heap.store(self.writable(base), link, self.writable(source))
            self.graph[self.expected[base]][link] = self.expected[source]

    @rule(register=registers)
    def enter_nmethod(self, register):
        self.collector.heal_nmethod(self.collector.code[0])
        self.oops[register], self.expected[register] = self.collector.code[0].oops[0], 1

    @rule(selection=selections)
    def work(self, selection):
        self.collector.work(selection)

    @rule(data=st.data(), selection=selections)
    def pause(self, data, selection):
        phase = data.draw(st.sampled_from(self.collector.transitions[self.collector.phase]))
        self.collector.advance(phase, selection, Roots(self.oops))

    @invariant()
    def roots_name_the_same_objects(self):
        for oop, name in zip(self.oops, self.expected, strict=True):
            assert self.collector.is_valid(oop)
            assert (self.heap.load(oop, VALUE) if oop else None) == name

    def teardown(self):
        """Only now is the whole graph loaded, as loading heals it. Two more cycles must leave nothing else."""
        for _ in range(2):
            self.collector.advance(self.moving_phase, 0xFF, Roots(self.oops))
        self.collector.advance(None, 0xFF, Roots(self.oops))
        self.collector.advance(None, 0xFF, Roots(self.oops))
        seen, pending = {}, [self.heap.load(self.heap.mirror, 0), *map(self.writable, range(3))]
        while pending:
            if (oop := pending.pop()) and oop not in seen:
                *links, seen[oop] = self.heap.contents(oop)[1]
                assert [link and self.heap.load(link, VALUE) for link in links] == self.graph[seen[oop]]
                pending += links
        assert len(set(seen.values())) == len(seen) == len(self.collector.heap.cells) - 1


class ZgcMutator(Mutator):
    collector_class, moving_phase = ZgcSingle, "relocate"


class ShenandoahMutator(Mutator):
    collector_class, moving_phase = ShenandoahBrooks, "evacuation"


TestZgc, TestShenandoah = ZgcMutator.TestCase, ShenandoahMutator.TestCase
TestZgc.settings = TestShenandoah.settings = settings(max_examples=60, stateful_step_count=60)


def test_zgc_poisons_what_it_moves_and_later_reuses_the_address():
    initial = InitialHeap(MEMORY, LAYOUT, ZgcSingle)
    collector, roots, homes = initial.start(MEMORY), Roots([initial.oops["a"]]), {}
    for _ in range(30):
        old = roots.oops[0] & OFFSET_MASK
        collector.advance("relocate", 0xFF, roots)
        assert roots.oops[0] & OFFSET_MASK != old
        assert MEMORY.heap_words[old >> 3] == POISON
        collector.work(0xFF)
        for offset, cell in collector.heap.cells.items():
            homes.setdefault(offset, set()).add(cell.identity)
    assert max(map(len, homes.values())) > 1
