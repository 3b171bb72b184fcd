"""Campaigns: generate, judge, reduce and save cases."""
