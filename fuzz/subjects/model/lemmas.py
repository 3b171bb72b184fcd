"""Compiles small sample programs, and hands their machine code to the lemmas."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....model.compiler.options import Optimization, Options
from ....model.compiler.pipeline import compile_program
from ....model.faults import FAULTS
from ....model.faults.fault import Fault
from ....model.faults.loops import LEMMA_FAULTS
from ....model.ir.parse import parse_program
from ....model.nmethod import NMethod
from ....model.vm import Layout
from ....oracles.proof.core.verdict import Result, Verdict
from ....oracles.proof.lemmas import claims
from ...cases.registry import COLLECTORS
from ...system.status import Refusal, Status

PLANTABLE = FAULTS | {fault.name: fault for fault in LEMMA_FAULTS}
_COLLECTOR = "shenandoah-brooks"  # strip mining is the same under every collector
_STEP = 7  # makes the span a number that the sample's code holds for no other reason
_LOOP = "{0} main({0} i, {0} limit) {{ do {{ i += {1}; }} while (i {2} limit); return i; }} run main(0, 0);"
_STORE = "class Box { int value; } object Box box = {}; void main(Box p, int n) { p.value = n; } run main(box, 0);"


class Lemma(NamedTuple):
    name: str
    result: Result
    expected: Verdict = Verdict.PROVED

    @property
    def is_refuted_control(self) -> bool:
        return self.result.verdict is self.expected is Verdict.REFUTED


def judge_lemmas(fault: Fault | None = None) -> Iterator[Lemma]:
    for type_ in ("int", "long"):
        for direction, stride, op in (("ascending", _STEP, "<"), ("descending", -_STEP, ">")):
            sample = _compile(_LOOP.format(type_, stride, op), Optimization.STRIP_MINING, fault)
            result = claims.strip_limit(sample, stride, span=Options().strip_length * _STEP)
            yield Lemma(f"strip limit, {type_}, {direction}", result)
    sample = _compile(_STORE, Optimization.HAS_FORWARDED_TEST, fault)
    yield Lemma("HAS_FORWARDED test, legal gc-states", claims.has_forwarded_test(sample, claims.LEGAL_GC_STATES))
    # A control: it shows that the lemma above rests on the table of legal states.
    over_all = claims.has_forwarded_test(sample, claims.ALL_GC_STATES)
    yield Lemma("HAS_FORWARDED test, all 32 gc-states", over_all, Verdict.REFUTED)


def _compile(text: str, optimization: Optimization, fault: Fault | None) -> NMethod:
    program, options = parse_program(text).program, Options(frozenset({optimization}))
    overrides = fault.overrides if fault else {}
    return compile_program(program, Layout(program), COLLECTORS[_COLLECTOR].barriers, options, overrides).nmethods[0]


def plantable_fault(name: str) -> Fault:
    if name not in PLANTABLE:
        raise Refusal(f"unknown fault '{name}'; expected one of {', '.join(PLANTABLE)}")
    return PLANTABLE[name]


def status_of_lemmas(judged: Iterable[Lemma]) -> Status:
    unmet = {result.verdict for _, result, expected in judged if result.verdict is not expected}
    if Verdict.REFUTED in unmet:
        return Status.FOUND
    return Status.NO_VERDICT if unmet else Status.NOTHING_FOUND
