"""The terminal. Users' text is never read as markup, and lines are left whole for log files."""

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
if not console.is_terminal:
    console.width = 200  # for tables


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
