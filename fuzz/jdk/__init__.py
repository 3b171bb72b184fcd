"""Campaigns and cases on real JDKs."""
