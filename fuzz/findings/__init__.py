"""This package holds what comes of testing: failures, findings, totals and the exit status that they lead to."""
