"""One HTML page on a campaign's folder."""
