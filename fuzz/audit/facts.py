"""A JVM's protocol, with each fact and its source, as text and for the JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...hotspot.protocols.description import JvmDescription
from .proofs import rules_of


def describe_facts(jvm: JvmDescription) -> Iterator[str]:
    yield f"The protocol is {jvm.protocol}, with the rules {', '.join(rules_of(jvm))}."
    for name, value, source, detail in jvm.facts:
        yield f"    {name:<24} {value:>#14x}  from {source}" + (f" ({detail})" if detail else "")


def facts_as_json(jvm: JvmDescription) -> dict[str, Any]:
    facts = [fact._asdict() for fact in jvm.facts]
    return {"protocol": jvm.protocol, "gc": jvm.collector, "rules": rules_of(jvm), "facts": facts}
