"""A campaign lives in a folder, and goes on where it stopped."""


class FolderError(Exception):
    """The folder is not one that we can use. Nothing in it has been changed."""
