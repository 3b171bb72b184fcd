"""Makes each `.case` file a test. Every pytest run loads this, so it imports the engines only when needed."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .findings.judgement import Judgement
    from .subjects.judge import Judge

_JUDGES = pytest.StashKey[dict[str, "Judge"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("oopsieve")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group.addoption("--oopsieve-jdk", metavar="HOME", help="Run .case files on this real JDK too.", **repeatable)
    group.addoption("--oopsieve-allow-flag", metavar="NAME", help="Let cases hold this JVM flag.", **repeatable)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return CaseFile.from_parent(parent, path=file_path) if file_path.suffix.lower() == ".case" else None


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseItem.from_parent(self, name="model", home=None)
        for number, home in enumerate(dict.fromkeys(self.config.getoption("oopsieve_jdk")), 1):
            yield CaseItem.from_parent(self, name=f"jdk{number}", home=home)


class CaseItem(pytest.Item):
    def __init__(self, *, home: str | None, **rest: Any) -> None:
        super().__init__(**rest)
        self.home = home

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.home or 'the model'}"

    def runtest(self) -> None:
        from ..hotspot.jvm.process import JdkError
        from .findings.text import describe_finding
        from .system.status import Refusal

        try:
            judgement = self._judge()
        except (Refusal, JdkError) as refusal:
            raise pytest.fail.Exception(str(refusal), pytrace=False) from None
        if doubt := judgement.doubt():
            pytest.fail(f"no verdict: {doubt}", pytrace=False)
        if judgement.passed is None:
            pytest.skip(str(judgement).replace("--jdk", "--oopsieve-jdk"))
        if not judgement.passed:
            pytest.fail("\n".join([str(judgement), *map(describe_finding, judgement.tally.findings)]), pytrace=False)

    def _judge(self) -> Judgement:
        from .subjects.loading import load_case
        from .subjects.model.judge import ModelJudge

        case = load_case(self.path, self.config.getoption("oopsieve_allow_flag"))
        judge = ModelJudge() if self.home is None else _judge_of_jdk(self.config, self.home)
        return judge.judge(self.path, case)


def _judge_of_jdk(config: pytest.Config, home: str) -> Judge:
    """Opens each JDK once for the whole session."""
    from .subjects.jdk.benches import close_benches
    from .subjects.jdk.judge import open_judges

    judges = config.stash.setdefault(_JUDGES, {})
    if home not in judges:
        scratch = TemporaryDirectory(prefix="oopsieve-")
        config.add_cleanup(scratch.cleanup)
        config.add_cleanup(close_benches)
        (judges[home],) = open_judges([config.invocation_params.dir / home], Path(scratch.name))
    return judges[home]
