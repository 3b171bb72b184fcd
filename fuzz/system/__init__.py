"""This package deals with the operating system: files, scratch folders, worker processes and exit statuses."""
