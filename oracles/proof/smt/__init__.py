"""Terms, and the questions about them that go to Z3."""
