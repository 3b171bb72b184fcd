"""These constants say how large a generated program is, and how large a case may be."""

from __future__ import annotations

MEAN_STATEMENTS = 40
MAX_CASE_BYTES = 256 << 10
MAX_EVENTS = 200
