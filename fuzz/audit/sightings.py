"""Folds what one audit sees into findings, and matches those with the findings of earlier audits."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ..findings.finding import Finding, History, Standing
from ..system.files import write_whole
from .identity import Identity, stable_name
from .ledger import Entry, Summary, changing_ledger, claim_file, read_ledger


class Sightings:
    def __init__(self, folder: Path) -> None:
        self.folder, self._earlier = folder, read_ledger(folder).entries
        self.failed_writes: list[str] = []
        self._seen: list[Entry] = []
        self._by_method = defaultdict[str, list[Entry]](list)  # the entries of this audit, and of earlier ones
        self._proved: dict[Identity, str] = {}  # the sites of earlier findings that hold now, with the build
        self._sites = {_site(entry.identity) for entry in self._earlier}
        self._again: set[int] = set()  # the ids of the entries that were seen
        for entry in self._earlier:
            self._index(entry)

    def add(self, finding: Finding, identity: Identity, build: str, kind: str, suffix: str, file: bytes) -> bool:
        """Saves the finding's file, and returns whether this audit had not seen it before."""
        entry = self._match(identity)
        if entry and id(entry) in self._again:
            # One JVM of a harness may be of a version that is not expected to have the bug.
            if not (entry.finding.upstream and not finding.upstream):
                entry.finding.occurrences += 1
                return False
            entry = None
        earlier = entry and entry.finding.history
        finding.history = replace(earlier, replayed_on=build, is_fixed=False) if earlier else History(build, build)
        if entry:
            finding.files[kind], entry.finding = str(entry.path), finding
        else:
            self._index(entry := Entry(kind, identity, finding))
        self._again.add(id(entry))
        try:
            if kind not in finding.files:
                finding.files[kind] = str(claim_file(self.folder, stable_name(finding.failure.method), suffix))
            write_whole(entry.path, file)
            self._seen.append(entry)
        except OSError as failure:
            self.failed_writes.append(f"a finding could not be saved: {failure}")
            if (claimed := finding.files.pop(kind, None)) and not earlier:
                Path(claimed).unlink(missing_ok=True)
        return True

    def add_proved(self, site: Identity, build: str) -> None:
        if site in self._sites:
            self._proved[site] = build

    def fixed(self) -> list[Finding]:
        """Marks and returns the earlier findings whose method is now proved, and is nowhere refuted."""
        findings = []
        for entry in self._earlier:
            history, build = entry.finding.history, self._proved.get(_site(entry.identity))
            if history and build and not history.is_fixed and id(entry) not in self._again:
                history.is_fixed, history.replayed_on = True, build
                findings.append(entry.finding)
                self._seen.append(entry)
        return findings

    def save(self, summary: Summary) -> None:
        try:
            with changing_ledger(self.folder) as ledger:
                entries = {entry.path.name: entry for entry in ledger.entries}
                for entry in self._seen:
                    if (stored := entries.get(entry.path.name)) and stored.finding.history and entry.finding.history:
                        entry.finding.history.note = stored.finding.history.note  # It may have been marked meanwhile.
                    entries[entry.path.name] = entry
                ledger.entries, ledger.latest = list(entries.values()), summary
        except OSError as failure:
            self.failed_writes.append(str(failure))

    def _index(self, entry: Entry) -> None:
        for method in {entry.identity.method, entry.identity.inlined or entry.identity.method}:
            self._by_method[method].append(entry)

    def _match(self, identity: Identity) -> Entry | None:
        """A finding in the very same method comes first. Only a mark carries over to a method that inlines it."""
        near = [*self._by_method[identity.method], *self._by_method[identity.inlined or identity.method]]
        same = [entry for entry in near if identity.is_same_as(entry.identity)]
        own = [entry for entry in same if _site(entry.identity) == _site(identity)]
        known = [entry for entry in same if entry.finding.standing is Standing.KNOWN]
        return next(iter([*(entry for entry in own if entry in known), *known, *reversed(own)]), None)


def _site(identity: Identity) -> Identity:
    return replace(identity, what=None, inlined="")
