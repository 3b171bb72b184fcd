"""Proves that each loop polls, or ends within the poll budget."""
