"""The rules, checked on a run that follows every value from its origin."""
