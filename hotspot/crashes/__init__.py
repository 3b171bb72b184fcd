"""Reads hs_err logs."""
