"""Tables as a reader sees them, for HTML and LaTeX alike. None where there is nothing to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from sweeper.console import count
from sweeper.report import wording as say
from sweeper.report.results import Entry
from sweeper.report.tables import SLICES
from sweeper.report.view import View
from sweeper.report.wording import Row
from sweeper.stats.significance import verdict

RIVALS = {
    "control": "the same model without pages",
    "baseline": "the best baseline",
    "best": "the best cell",
}


@dataclass(frozen=True)
class Number:
    """A number with its marks."""

    text: str
    aside: str = ""
    crossed: str = ""  # the verdict against the control, if there is one
    paired: str = ""  # the same by the uncorrected paired t-test
    collapsed: bool = False
    best: bool = False


@dataclass(frozen=True)
class Sheet:
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Number | str]]
    align: str = "l"  # of the first columns: left, right, or `n` for a note; the rest go right

    def alignment(self, column: int) -> str:
        return self.align[column : column + 1] or "r"

    @property
    def numbers(self) -> list[Number]:
        return [field for row in self.rows for field in row if isinstance(field, Number)]

    @property
    def tested(self) -> bool:
        return any(number.crossed for number in self.numbers)


def scores(view: View) -> Sheet | None:
    """Models down, representations across."""
    variants = list(dict.fromkeys(entry.variant for entry in view.models))
    rows: list[list[Number | str]] = []
    for group, entries in view.groups.items():
        found = {entry.variant: _mean(view, entry) for entry in entries}
        rows.append([group, *(found.get(variant, say.NOTHING) for variant in variants)])
    caption = (
        f"Test {view.label}{_at_noise(view)}: mean and standard deviation over {_seeds(view)}."
    )
    return Sheet("scores", caption, ["Model", *variants], rows) if rows else None


def baselines(view: View) -> Sheet | None:
    rows: list[list[Number | str]] = [
        [entry.label, "yes" if entry.has_pages else "no", _mean(view, entry)]
        for entry in view.baselines
    ]
    caption = "Baselines, which follow a simple rule and train no model."
    header = ["Baseline", "Reads pages", view.label]
    return Sheet("baselines", caption, header, rows, "ll") if rows else None


def all_metrics(views: Sequence[View]) -> Sheet | None:
    """Cells down, metrics across."""
    first = views[0]
    rows: list[list[Number | str]] = [
        [entry.label, *(_mean(view, entry, spread=False) for view in views)]
        for entry in [*first.models, *first.baselines]
    ]
    caption = f"Test scores{_at_noise(first)}: mean over {_seeds(first)}."
    header = ["Cell", *(view.label for view in views)]
    return Sheet("metrics", caption, header, rows) if rows else None


def comparisons(view: View, rows: Iterable[Row], caption: str, notes: bool = True) -> Sheet | None:
    """With `notes` it names each rival, and says what stands in the way of a verdict."""
    lines = []
    for row in rows:
        entry = view.results.entries[row["cell"]]
        line: list[Number | str] = [
            entry.label,
            Number(say.gain(row["difference"]), collapsed=row["collapsed"]),
            say.interval(row),
            *(say.p_value(row[name]) for name in ("p_paired", "p_crossed", "p_holm")),
            row["verdict"],
        ]
        lines.append([*line, _remarks(view, row)] if notes else line)
    header = ["Cell", "Difference", "95% interval", "p paired", "p crossed", "p Holm", "Verdict"]
    header += ["Notes"] * notes
    return Sheet("comparisons", caption, header, lines, "lrrrrrln") if lines else None


def against(view: View, rival: str) -> Sheet | None:
    rows = (row for row in view.comparisons.values() if row["against"] == rival)
    chosen = "" if rival == "control" else ", chosen on validation at the cell's noise level"
    return comparisons(view, rows, f"Test {view.label} less that of {RIVALS[rival]}{chosen}.")


def disagreements(view: View) -> Sheet | None:
    caption = (
        "One test is below 0.05 and the other is not. The paired t-test averages over seeds, so it "
        "takes a lucky run for an effect; the crossed test counts that luck as error."
    )
    return comparisons(view, filter(say.tests_disagree, view.comparisons.values()), caption)


def gains(view: View) -> Sheet | None:
    caption = (
        f"Gain in test {view.label} over {RIVALS['control']}{_at_noise(view)}, {_seeds(view)}. "
        "Intervals and verdicts are from the crossed test, verdicts with Holm's correction."
    )
    return comparisons(view, view.gains.values(), caption, notes=False)


def noise(view: View, noise_in: str) -> Sheet | None:
    """A row per curve: where it stops paying, and its levels."""
    found = view.curves(noise_in)
    levels = sorted({level for curve, _ in found for level in curve.points})
    rows: list[list[Number | str]] = []
    for curve, points in found:
        means = {
            point["noise"]: _mean(view, curve.points[point["noise"]], spread=False)
            if noise_in == "all"
            else say.score(point["mean"])
            for point in points
        }
        first = points[0]
        safe = even = say.NOTHING
        if pd.notna(first["items_only"]):
            safe = (
                "no clear gain"
                if pd.isna(first["safe_up_to"])
                else say.percent(first["safe_up_to"])
            )
            even = (
                "not reached" if pd.isna(first["break_even"]) else say.percent(first["break_even"])
            )
        control = say.score(first["items_only"])
        along = (means.get(level, say.NOTHING) for level in levels)
        rows.append([curve.label, safe, even, control, *along])
    pages = "pages" if noise_in == "all" else "test pages"
    caption = (
        f"Mean test {view.label} over {_seeds(view)}, by share of {pages} shuffled. Up to the safe "
        "level every verdict is better; at break-even the mean falls to the control's."
    )
    header = ["Cell", "Safe up to", "Break-even", "items_only", *map(say.percent, levels)]
    return Sheet(f"noise-{noise_in}", caption, header, rows) if rows else None


def slices(view: View) -> Sheet | None:
    entries = [*view.models, *view.baselines] if view.compared else []
    cases = {name: [view.slices[e.name, name]["cases"] for e in entries] for name in SLICES}
    # An unseen target is a miss for every cell, so only its count says anything.
    shown = [name for name in SLICES if any(cases[name]) and name != "unseen_target"]
    if not shown:
        return None
    rows: list[list[Number | str]] = [["Test cases", *(_span(cases[name]) for name in shown)]]
    for entry in entries:
        found = (view.slices[entry.name, name] for name in shown)
        rows.append([entry.label, *map(_slice, found)])
    caption = (
        f"Mean test {view.label} by what precedes the item; in brackets the gain over the control, "
        "which is not tested."
    )
    if unseen := max(cases["unseen_target"]):
        caption += f" Targets unseen in training, a miss for every cell: {unseen:,}."
    return Sheet("slices", caption, ["Cell", *(SLICES[name] for name in shown)], rows, "l" * 5)


def _mean(view: View, entry: Entry, spread: bool = True) -> Number:
    mean, gain, results = view.means[entry.name], view.gain(entry), view.results
    aside = [say.spread(mean)] if spread else []
    if len(entry.finished) < len(entry.planned):
        aside.append(f"({count(len(entry.finished), 'seed')})")
    return Number(
        text=say.score(mean["mean"]),
        aside=" ".join(aside).strip(),
        crossed=gain["verdict"] if gain else "",
        paired=verdict(gain["difference"], gain["p_paired"]) if gain else "",
        collapsed=results.has_collapse(entry),
        best=entry is results.winner and not entry.cell.baseline,
    )


def _remarks(view: View, row: Row) -> str:
    entries = view.results.entries
    entry, rival = entries[row["cell"]], entries[row["rival"]]
    remarks = [] if row["against"] == "control" else [f"Against {rival.label}."]
    if row["seeds"] < max(len(entry.planned), len(rival.planned)):
        remarks.append(f"Only {count(row['seeds'], 'seed')} in common.")
    if row["verdict"] == "unclear":
        remarks.append(say.why_unclear(row))
    if say.tests_disagree(row):
        remarks.append("The two tests disagree.")
    for side in entry, rival:
        if view.results.has_collapse(side):
            remarks.append(f"{side.label} has a collapse: {view.each_seed(side)}.")
    return " ".join(remarks)


def _slice(row: Row) -> Number:
    gain = row["mean"] - row["control"]
    return Number(say.score(row["mean"]), "" if pd.isna(gain) else f"({say.gain(gain)})")


def _span(counts: list[int]) -> str:
    return " to ".join(f"{n:,}" for n in sorted({min(counts), max(counts)}))


def _seeds(view: View) -> str:
    return count(len(view.results.plan.seeds), "seed")


def _at_noise(view: View) -> str:
    noise = view.results.base_noise
    return f" at {say.percent(noise)} noise" if noise else ""
