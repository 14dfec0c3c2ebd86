"""The answer in plain sentences. It rests on the selecting metric alone, fixed before the run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from sweeper.console import count
from sweeper.report import wording as say
from sweeper.report.results import Entry, Results
from sweeper.report.view import View
from sweeper.report.wording import Row

RELATION = {"better": "better than", "worse": "worse than", "unclear": "not clearly different from"}


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: dict[str, list[str]]  # by topic
    caveats: list[str]

    @property
    def sentences(self) -> list[str]:
        return [self.headline, *chain(*self.findings.values()), *self.caveats]


def verdict(view: View) -> Verdict:
    results = view.results
    headline = _headline(view)
    found = _on_models(view) if results.models else {"Baselines": _on_baselines(view)}
    findings = {topic: text for topic, sentences in found.items() if (text := list(sentences))}
    if results.missing and results.scored:
        headline = f"So far, {headline[0].lower()}{headline[1:]}"
    return Verdict(headline, findings, [*_gaps(results), *_disagreement(view)])


def overview(view: View) -> pd.DataFrame:
    """The headline's cells as text, for a terminal."""
    lines = []
    for entry in [*view.models, *view.baselines]:
        mean, row = view.means[entry.name], view.gain(entry)
        gain = [say.gain(row["difference"]), say.interval(row), row["verdict"]] if row else [""] * 3
        flag = " (collapse)" * view.results.has_collapse(entry)
        score = f"{say.score(mean['mean'])} {say.spread(mean)}".strip()
        lines.append([entry.label + flag, score, *gain])
    return pd.DataFrame(lines, columns=["cell", view.label, "gain", "95% interval", "verdict"])


def _headline(view: View) -> str:
    results = view.results
    if view.gains:
        return _answer(list(view.gains.values()), results.base_noise)
    if not results.scored:
        return "No trial has finished, so there is nothing to compare."
    if not results.models:
        return "Only baselines have results, so this says nothing about models."
    if any(entry.cell.control for entry in results.entries.values()):
        return "No cell with pages can be compared with its control."
    return "This sweep has no model with pages, so it cannot say whether they help."


def _on_models(view: View) -> dict[str, Iterable[str]]:
    lead, best = view.results.best(view.gains), view.results.winner
    return {
        "Gain": _gain(view, lead) if lead else (),
        "Best cell": [_best(view, best)] if best else (),
        "Baselines": [*_counting(view, best), *_weak_control(view, lead)] if best else (),
        "Noise": [*_noise(view, lead, "all", "the pages shuffled"), *_pure_noise(view)],
        "Test noise": _noise(view, lead, "test", "the test pages shuffled after training"),
    }


def _on_baselines(view: View) -> Iterator[str]:
    best = view.results.winner
    if best is None:
        return
    yield f"The best on validation is {best.label}, with {_score(view, best)}."
    other = view.results.best(e for e in view.baselines if e.has_pages != best.has_pages)
    row = view.comparisons.get((other.name, "baseline")) if other else None
    if other and row and row["rival"] == best.name:
        yield (
            f"The best that {'reads' if other.has_pages else 'ignores'} pages, {other.label}, is "
            f"{RELATION[row['verdict']]} {best.label}: {_evidence(view, row)}"
        )


def _answer(gains: list[Row], noise: float) -> str:
    votes = Counter(row["verdict"] for row in gains)
    where = f" at {say.percent(noise)} noise" if noise else ""
    if votes["better"] and votes["worse"]:
        return f"Pages help some cells and hurt others{where}."
    for found, verb in (("better", "help"), ("worse", "hurt")):
        if decided := [row for row in gains if row["verdict"] == found]:
            some = f" in {len(decided)} of {len(gains)} cells" if votes["unclear"] else ""
            shaky = all(row["collapsed"] for row in decided)
            but = ", but collapsed trials may explain it" if shaky else ""
            return f"Pages {verb}{some}{where}{but}."
    return f"It is unclear whether pages help{where}."


def _gain(view: View, lead: Entry) -> Iterator[str]:
    row, several = view.gains[lead], len(view.gains) > 1
    role = ", the best cell with pages on validation," if several else ""
    yield (
        f"{lead.label}{role} is {RELATION[row['verdict']]} the same model without pages: "
        f"{_evidence(view, row)}"
    )
    if several:
        words = {"better": "better", "unclear": "unclear", "worse": "worse"}
        yield _tally(view.gains.values(), "cells with pages", words)


def _best(view: View, best: Entry) -> str:
    others = (view.comparisons.get((entry.name, "best")) for entry in view.models)
    rows = [row for row in others if row and row["rival"] == best.name]
    text = f"The best cell on validation is {best.label}, with {_score(view, best)}."
    if len(rows) > 1:
        words = {"worse": "clearly behind it", "unclear": "not shown to differ", "better": "ahead"}
        text += f" {_tally(rows, 'other cells', words)}"
    return text


def _counting(view: View, best: Entry) -> Iterator[str]:
    if row := view.comparisons.get((best.name, "baseline")):
        opening = {
            "better": "It beats counting",
            "worse": "Counting beats it",
            "unclear": "It is unclear whether it beats counting",
        }[row["verdict"]]
        rival = view.results.entries[row["rival"]].label
        yield f"{opening}. Against {rival}, the best baseline: {_evidence(view, row)}"


def _weak_control(view: View, lead: Entry | None) -> Iterator[str]:
    control = view.results.control(lead) if lead else None
    rival = view.results.best(entry for entry in view.baselines if not entry.has_pages)
    if lead and control and rival and view.gains[lead]["verdict"] == "better":
        own, other = (view.means[entry.name]["mean"] for entry in (control, rival))
        if own < other:
            yield (
                f"Without pages the model scores below {rival.label} ({say.score(own)} against "
                f"{say.score(other)}), so some of the gain may only make up for a weak control."
            )


def _noise(view: View, lead: Entry | None, noise_in: str, shuffled: str) -> Iterator[str]:
    for curve, points in view.curves(noise_in):
        safe = points[0]["safe_up_to"]
        if curve.first is not lead or pd.isna(safe):
            continue
        left = next(p["mean"] - p["items_only"] for p in points if p["noise"] == safe)
        text = f"The gain of {curve.label} " + (
            f"survives up to {say.percent(safe)} of {shuffled}, where it is {say.gain(left)}"
            if safe
            else "is clear only without noise"
        )
        beyond = next((level for level in curve.points if level > safe), None)
        if beyond is None:
            yield f"{text}." if safe == 1 else f"{text}; more was not tried."
            continue
        entry = curve.points[beyond]
        row = view.gain(entry)
        there = "pages hurt" if row and row["verdict"] == "worse" else "there is no clear gain"
        if row and row["difference"] > 0 and pd.notna(needed := row["seeds_needed"]):
            there += f" yet ({say.gain(row['difference'])}; about {needed} seeds would settle it)"
        gap = ", but trials are missing" if len(entry.finished) < len(entry.planned) else ""
        of = "" if safe else f" of {shuffled}"
        yield f"{text}; at {say.percent(beyond)}{of} {there}{gap}."


def _pure_noise(view: View) -> Iterator[str]:
    shuffled = (view.gain(entry) for entry in view.results.models if entry.cell.noise == 1)
    if better := sum(row["verdict"] == "better" for row in shuffled if row):
        yield (
            f"A gain remains in {count(better, 'cell')} with every page shuffled. That part comes "
            "not from what pages carry but from where they stand, a leak, or an undertrained "
            "control."
        )


def _gaps(results: Results) -> Iterator[str]:
    planned = count(results.missing + len(results.runs), "trial")
    if results.missing:
        yield (
            f"This sweep is unfinished: it lacks {results.missing:,} of its {planned}, "
            "and verdicts may still change."
        )
    if results.failed:
        yield (
            f"{results.failed:,} of {planned} failed; "
            "each comparison uses the seeds that both sides finished."
        )
    if results.collapsed:
        yield (
            f"{len(results.collapsed):,} of {planned} collapsed in training. Collapsed trials "
            "stay in the means, and the comparisons that they touch are flagged."
        )
    trained = {run.key: run.metrics for entry in results.models for run in entry.finished.values()}
    if cut := sum(metrics.get("best_epoch") == metrics["epochs"] for metrics in trained.values()):
        yield (
            f"{cut:,} of {count(len(trained), 'trained model')} peaked in their last epoch. More "
            "epochs might raise their scores and change the gains."
        )


def _disagreement(view: View) -> Iterator[str]:
    gains = [row for row in view.comparisons.values() if row["against"] == "control"]
    if differ := sum(map(say.tests_disagree, gains)):
        yield (
            "The paired t-test, which ignores luck in training, disagrees with the crossed test "
            f"in {differ:,} of {count(len(gains), 'comparison')} with a control; "
            "the verdicts follow the crossed test."
        )


def _tally(rows: Iterable[Row], cells: str, words: dict[str, str]) -> str:
    votes = Counter(row["verdict"] for row in rows)
    if len(votes) == 1:
        every = "Both" if votes.total() == 2 else f"All {votes.total()}"
        return f"{every} {cells} are {words[next(iter(votes))]}."
    *first, last = (
        f"{votes[verdict]} {'is' if votes[verdict] == 1 else 'are'} {text}"
        for verdict, text in words.items()
        if votes[verdict]
    )
    return f"Of the {votes.total()} {cells}, {', '.join(first)} and {last}."


def _score(view: View, entry: Entry) -> str:
    return f"a test {view.label} of {say.score(view.means[entry.name]['mean'])}"


def _evidence(view: View, row: Row) -> str:
    text = f"{say.gain(row['difference'])} in {view.label}"
    text += "." if pd.isna(row["low"]) else f" (95% interval {say.interval(row)})."
    if row["verdict"] == "unclear":
        if row["low"] * row["high"] > 0:
            text += " That does not survive the correction for several comparisons."
        text += f" {say.why_unclear(row)}"
    return f"{text} A collapsed trial is part of this." if row["collapsed"] else text
