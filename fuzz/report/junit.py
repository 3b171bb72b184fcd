"""JUnit XML, as CI servers read it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..findings.text import describe_finding
from ..subjects.suite import Replayed

_NOT_XML = re.compile(r"[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # a file's name may hold these


def junit_xml(tests: Sequence[Replayed], max_unknown: float) -> str:
    root = Element("testsuites", name="oopsieve")
    for title in dict.fromkeys(test.judge.title for test in tests):
        suite, own = SubElement(root, "testsuite", name=title), [test for test in tests if test.judge.title == title]
        for _, name, _, judgement, seconds in own:
            element = SubElement(suite, "testcase", classname=title, name=name, time=f"{seconds:.3f}")
            if doubt := judgement.doubt(max_unknown):
                SubElement(element, "error", message=doubt)
            elif judgement.passed is None:
                SubElement(element, "skipped", message=str(judgement))
            elif not judgement.passed:
                details = "\n".join(map(describe_finding, judgement.tally.findings))
                SubElement(element, "failure", message=str(judgement)).text = details
        suite.set("time", f"{sum(test.seconds for test in own):.3f}")
    for element in (root, *root):
        for key, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            element.set(key, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')
