"""The compiler under test. `pipeline` lists its passes in order."""
