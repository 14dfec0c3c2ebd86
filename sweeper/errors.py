"""The error that users are meant to read."""

from nonitem_models.spelling import nearest

__all__ = ["InputError", "nearest"]


class InputError(Exception):
    """Bad input. The message names the file, key or line and the fix; the exit code is 2."""
