"""Turns the nmethods of a real JVM into verdicts.

The nmethods come from a running program (`program.py`), a dump (`dumps.py`), a crash log (`crash_logs.py`) or a
campaign's JVMs. They all reach the prover through `proofs.prove_records`. An `Auditor` gathers a command's verdicts.
"""
