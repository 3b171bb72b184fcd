"""This package presents results: a campaign's HTML page, JUnit XML, and the text of code, proofs and crashes."""
