"""Help with a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: object, valid: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: its nearest valid spelling, or all of them."""
    options = list(valid)
    close = get_close_matches(str(word).lower(), options, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(options)}"
