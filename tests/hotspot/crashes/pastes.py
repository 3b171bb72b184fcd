"""What mail, tickets, terminals and log collectors do to a log."""

import gzip
import html
import json


def _each_line(change):
    return lambda log: "".join(f"{change(number, line)}\n" for number, line in enumerate(log.splitlines())).encode()


PASTES = {
    "quoted": _each_line(lambda _, line: f"> > {line}".rstrip()),
    "indented": _each_line(lambda _, line: f"\t  {line}"),
    "timestamps": _each_line(lambda n, line: f"2025-01-01T00:00:{n % 60:02}.{n}Z {line}"),
    "compose": _each_line(lambda _, line: f"\x1b[36mweb-1  |\x1b[0m {line}"),
    "kubernetes": _each_line(lambda n, line: f"2025-01-01T00:00:00.{n}+01:00 std{'err' if n % 3 else 'out'} F {line}"),
    "journal": _each_line(lambda n, line: f"Jan 01 00:00:{n % 60:02} host-1 java[100]: {line}"),
    "buildkit": _each_line(lambda n, line: f"#12 {n / 7:.3f} {line}"),
    "maven": _each_line(lambda n, line: f"[{'ERROR' if n % 2 else 'WARNING'}] {line}"),
    "kernel": _each_line(lambda n, line: f"[{n:5}.123456] {line}"),
    "numbered": _each_line(lambda n, line: f"{n:6}\t{line}"),
    "json": _each_line(lambda _, line: json.dumps({"log": f"{line}\n", "stream": "stdout"})),
    "html": _each_line(lambda _, line: html.escape(f"> {line}").replace("  ", "\xa0 ")),
    "double-spaced": _each_line(lambda _, line: f"{line}\r\n\r"),
    "one string": lambda log: f"output={json.dumps(log)}".encode(),
    "below text": lambda log: ("INFO all is well\n" * 5000 + f"It says:\n```\n{log}```\nAny idea?\n").encode(),
    "after its head": lambda log: (log.partition("\n\n")[0] + "\nAborted\n$ cat hs_err*\n" + log).encode(),
    "gzipped": lambda log: gzip.compress(log.encode()),
    "utf-16": lambda log: log.encode("utf-16"),
}
