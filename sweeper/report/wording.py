"""How metrics, numbers and comparisons are put into words, wherever they are shown."""

import math
from typing import Any

import pandas as pd

from sweeper.stats.significance import ALPHA, MOST_SEEDS

NOTHING = "\N{EN DASH}"
DAGGER = "\N{DAGGER}"  # marks what a collapsed trial is part of

Row = dict[Any, Any]  # of one of the tables, with its index as `cell`


def rows(table: pd.DataFrame) -> list[Row]:
    return table.reset_index().to_dict("records")


def metric_label(metric: str) -> str:
    name, _, cutoff = metric.partition("_at_")
    label = name.upper() if len(name) <= 4 else name.replace("_", " ").capitalize()
    return f"{label}@{cutoff}" if cutoff else label


def score(value: float, sign: str = "") -> str:
    """Four decimals, or two digits of a value that those would hide."""
    if pd.isna(value):
        return NOTHING
    decimals = 4 if value == 0 else min(max(4, 1 - math.floor(math.log10(abs(value)))), 7)
    return f"{value:{sign}.{decimals}f}"


def spread(row: Row) -> str:
    return "" if pd.isna(row["sd"]) else f"\N{PLUS-MINUS SIGN} {row['sd']:.4f}"


def distance(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def gain(value: float) -> str:
    return score(value, "+")


def interval(row: Row) -> str:
    return NOTHING if pd.isna(row["low"]) else f"{gain(row['low'])} to {gain(row['high'])}"


def p_value(p: float) -> str:
    if pd.isna(p):
        return NOTHING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def percent(share: float) -> str:
    return NOTHING if pd.isna(share) else f"{100 * share:.3g}%"


def why_unclear(row: Row) -> str:
    """What an `unclear` comparison could have shown, and what would settle it."""
    if pd.isna(row["p_crossed"]):
        if row["seeds"] > 1:
            return "One test case allows no test."
        return "One seed cannot tell an effect from a lucky run; use five or more."
    if row["low"] == row["high"]:
        return f"Every case shows the same difference, {gain(row['difference'])}."
    needed = row["seeds_needed"]
    remedy = (
        f"if this one holds, about {needed} seeds would settle it"
        if pd.notna(needed)
        else f"even {MOST_SEEDS} seeds would not settle this one on these test cases"
    )
    if row["detectable"] >= 1:  # no metric differs by more
        return f"No difference could have shown with so few seeds; {remedy}."
    return f"A difference of {score(row['detectable'])} or more would have shown; {remedy}."


def tests_disagree(row: Row) -> bool:
    """Before any correction, one test finds a difference and the other none."""
    return pd.notna(row["p_crossed"]) and (row["p_paired"] < ALPHA) != (row["p_crossed"] < ALPHA)
