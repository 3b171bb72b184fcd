"""Puts what went wrong in words that are the same for every failure of one bug."""

from __future__ import annotations

import re

from ....oracles.rules import Rule
from ...findings.failure import Failure, Oracle

# A message says what is wrong with a value, and how the program went on to use it. Only the former is the bug's doing.
_DEFECTS = {
    "a destroyed value": r"destroyed",
    "an oop is left out of a map": r"left out",
    "an oop lacks its barrier": r"may be bad|bad oop|from-space|written to the stack before|(read|written) through",
    "an oop map lists what is no oop": r"(junk|no oop) is in the oop map|in the oop map, and holds",
    "a referent is dead": r"may be dead|dead referent",
    "code runs before the entry barrier": r"before the entry barrier|while it is armed",
    "a loop has too few polls": r"poll budget",
    "the code goes astray": r"segmentation fault|runs away|without a poll",
}
_COMMON = re.compile("|".join([*_DEFECTS, "not marked", "not logged", "without its barrier"]))
_PLACES = re.compile(r"^at \S+, |; it came from .*| \(since .*|,? at \S+| -?(0x\w+|\d+)\b")


def symptom_of(failure: Failure) -> str:
    """It begins with the oracle, as each sees a bug at another stage."""
    detail = "runs away" if failure.rule is Rule.WRONG_RESULT else failure.detail
    defect = next((name for name, words in _DEFECTS.items() if re.search(words, detail)), None)
    return f"{failure.oracle}: {defect or _PLACES.sub('', detail)}"


def most_telling(symptoms: frozenset[str]) -> frozenset[str]:
    """The prover names the step that the code lacks, while the emulator names only what came of that in one run."""
    return frozenset(symptom for symptom in symptoms if symptom.startswith(Oracle.PROVER)) or symptoms


def is_distinctive(symptoms: frozenset[str]) -> bool:
    """Says whether two bugs are unlikely to share these: there are several, or the prover names a rare defect."""
    rare = (each for each in symptoms if each.startswith(Oracle.PROVER) and not _COMMON.search(each))
    return len(symptoms) > 1 or any(rare)
