"""Exact claims about single expressions that the compiler emits."""
