"""The one type of failure, as the API hands it out and as format 1 of a campaign stores it."""

import json
import sqlite3

import pytest
from oopsieve.fuzz.campaign.encoding import decode_entry, decode_suspicion, encode_entry, encode_suspicion
from oopsieve.fuzz.findings.failure import Failure, Oracle
from oopsieve.oracles.rules import Rule
from support import DATA

CRASH = {
    "rule": "crash",
    "detail": "SIGSEGV",
    "method": None,
    "cause": "a hang",
    "logs": {"hs_err": "bG9n"},
    "outcomes": {"0:1": "returns"},
    "program": "Program3",
    "story": [],
    "is_refutation": False,
    "is_mishap": True,
}
REFUTATION = CRASH | {"rule": "stale-oop", "method": "main", "is_refutation": True, "is_mishap": False}


@pytest.mark.parametrize(
    ("evidence", "oracle"),
    [(["stale-oop", "main", "at +0x1", "prover", ["a step"]], "prover"), (CRASH, "jvm"), (REFUTATION, "prover")],
)
def test_a_pending_failure_is_written_as_it_was_read(evidence, oracle):
    record = {"compiler": "a", "seed": 1, "origin": "program 7", "case": "text", "evidence": evidence}
    suspicion = decode_suspicion(json.dumps(record))
    assert suspicion.failure.oracle == oracle
    assert json.loads(encode_suspicion(suspicion)) == record


def test_a_finding_is_written_as_it_was_read():
    database = sqlite3.connect(":memory:").executescript((DATA / "campaign-format-1.sql").read_text())
    (record,) = database.execute("SELECT record FROM findings").fetchone()
    stored, written = json.loads(record), json.loads(encode_entry(decode_entry(record)))
    assert (written["compiler"], written["finding"]) == (stored["compiler"], stored["finding"])
    assert all(written["cause"][key] == stored["cause"][key] for key in ("kind", "collectors", "cures", "traits"))


def test_a_failure_unpacks_to_its_documented_fields_and_can_be_hashed():
    fields = Rule.CRASH, "main", "SIGSEGV", Oracle.JVM, ()
    failure = Failure(*fields, logs={"hs_err": b"log"})
    assert (tuple(failure), len({failure, failure})) == (fields, 1)


@pytest.mark.parametrize(
    ("stored", "current"),
    [
        ("junk is in the oop map, under g1", "junk is in the oop map under g1"),
        (
            "a destroyed value is the result return poll under g1",
            "a destroyed value is the result at a return poll under g1",
        ),
        ("the loop can exceed its poll budget", "the loop can exceed its poll budget"),
    ],
)
def test_a_stored_refutation_is_still_known_by_its_violation(stored, current):
    database = sqlite3.connect(":memory:").executescript((DATA / "campaign-format-1.sql").read_text())
    entry = json.loads(database.execute("SELECT record FROM findings").fetchone()[0])
    entry["cause"]["kind"] = f"stale-oop: {stored}"
    pending = {"compiler": "a", "seed": 1, "origin": "", "case": "", "evidence": REFUTATION | {"cause": stored}}
    assert decode_entry(json.dumps(entry)).cause.kind == f"stale-oop: {current}"
    assert decode_suspicion(json.dumps(pending)).failure.signature == current
