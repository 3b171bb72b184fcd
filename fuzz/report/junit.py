"""JUnit XML, as CI servers read it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..findings.conclusion import Conclusion
from ..findings.finding import Standing
from ..findings.tally import Tally
from ..findings.text import describe_finding
from ..subjects.suite import Replayed
from ..system.files import require_writable
from ..system.status import Refusal

_NOT_XML = re.compile(r"[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # a file's name may hold these


def junit_xml(tests: Sequence[Replayed], max_unknown: float, require_proved: bool = True) -> str:
    root = Element("testsuites", name="oopsieve")
    for title in dict.fromkeys(test.judge.title for test in tests):
        suite, own = SubElement(root, "testsuite", name=title), [test for test in tests if test.judge.title == title]
        for _, name, _, judgement, seconds in own:
            element = SubElement(suite, "testcase", classname=title, name=name, time=f"{seconds:.3f}")
            if doubt := judgement.doubt(max_unknown, require_proved):
                SubElement(element, "error", message=doubt)
            elif judgement.passed is None:
                SubElement(element, "skipped", message=str(judgement))
            elif not judgement.passed:
                details = "\n".join(map(describe_finding, judgement.tally.findings))
                SubElement(element, "failure", message=str(judgement)).text = details
        suite.set("time", f"{sum(test.seconds for test in own):.3f}")
    return _document(root)


def junit_of_proofs(tally: Tally, conclusion: Conclusion) -> str:
    """Each finding is a test, named after its file. So is each rule that has no new finding, and each doubt."""
    root = Element("testsuites", name="oopsieve")
    suite = SubElement(root, "testsuite", name="proofs")
    for finding in tally.findings:
        failure, standing = finding.failure, finding.standing
        name = Path(finding.path).stem if finding.path else failure.method
        element = SubElement(suite, "testcase", classname=failure.rule, name=name)
        if standing is Standing.NEW:
            SubElement(element, "failure", message=failure.detail).text = describe_finding(finding)
        elif standing is not Standing.FIXED:
            why = (finding.history and finding.history.note) or finding.upstream
            SubElement(element, "skipped", message=f"{standing}: {why}" if why else standing)
    broken = {finding.failure.rule for finding in tally.findings if finding.standing is Standing.NEW}
    for rule, row in tally.proofs().items():
        if rule not in broken:
            element = SubElement(suite, "testcase", classname=rule, name="all methods")
            SubElement(element, "system-out").text = ", ".join(f"{count:,} {verdict}" for verdict, count in row.items())
    for number, doubt in enumerate(conclusion.doubts, 1):
        SubElement(
            SubElement(suite, "testcase", classname="no verdict", name=f"doubt {number}"), "error", message=doubt
        )
    return _document(root)


def clear_junit(path: Path | None) -> None:
    """Removes the old results first, or a refusal would leave them for CI to publish."""
    if path:
        require_writable(path.parent)
        if path.suffix.lower() != ".xml":
            raise Refusal(f"--junit {path}: expected the name of an .xml file to write")
        path.unlink(missing_ok=True)


def _document(root: Element) -> str:
    for element in (root, *root):
        for key, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            element.set(key, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')
