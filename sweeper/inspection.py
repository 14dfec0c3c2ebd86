"""What can be said about a log before any training. Scores come from validation cases alone."""

from collections.abc import Iterator, Mapping

import numpy as np

from nonitem_models.baselines import BASELINES
from nonitem_models.log import Contents, Ints, Log
from nonitem_models.metrics import case_metrics, per_case
from nonitem_models.noise import with_noise
from nonitem_models.ranking import Ranker
from nonitem_models.representations import Representation
from nonitem_models.splits import Spans
from sweeper.datasets.cases import case_flags
from sweeper.datasets.leaks import LeakSigns, leak_signs
from sweeper.datasets.listed import first_tags
from sweeper.datasets.prepare import Prepared, prepare
from sweeper.datasets.settings import MovieLens
from sweeper.grid import ITEMS_ONLY
from sweeper.records import DataSummary, Record
from sweeper.spec.sections import Spec
from sweeper.stats.hyptrails import BELIEFS, HYPOTHESES, Trails
from sweeper.stats.significance import ALPHA, paired_p

MAX_CASES = 20_000  # more are sampled: each is ranked among all candidates
FEW_CASES = 100

Ranks = dict[str, Ints]  # by baseline


class HypTrails(Record):
    field: str  # of pages
    states: int
    k: list[int]
    evidence: dict[str, list[float]]  # by hypothesis, for each k
    best: str  # each at its best k above 0; `data` is only the upper bound
    to_own_tags: float  # of the steps from a page to an item
    by_chance: float


class Inspection(DataSummary):
    name: str
    session_lengths: dict[str, float]  # in events
    shares: dict[str, float]  # of the test cases, in each slice
    leaks: LeakSigns | None  # None for pages that are synthetic
    scored_cases: int
    baselines: dict[str, dict[str, float]]
    hyptrails: HypTrails | None  # None where no page has the tags of an item
    verdict: str


def inspect(spec: Spec) -> Inspection:
    prepared = prepare(spec.dataset, spec.split)
    log, split, evaluation = prepared.log, prepared.split, spec.evaluation
    chosen = np.sort(np.random.default_rng(0).permutation(len(split.valid))[:MAX_CASES])
    cases = Spans(split.valid.starts[chosen], split.valid.stops[chosen])

    def rank(log: Log, baselines: Mapping[str, Representation]) -> Ranks:
        scorers = (
            (name, BASELINES[name.partition(":")[0]](log, split.train, representation))
            for name, representation in baselines.items()
        )
        return {n: Ranker(s, log, cases, evaluation.mask_seen).rank().ranks for n, s in scorers}

    of_pages = dict(_page_baselines(log.contents)) if prepared.summary.kept.page_events else {}
    without = rank(log, dict.fromkeys(["popularity", "markov", "recent"], ITEMS_ONLY))
    with_pages = rank(log, of_pages)
    shuffled = rank(with_noise(log, split, 1, seed=0), of_pages)

    signs = None if isinstance(spec.dataset, MovieLens) else leak_signs(log)
    lengths = np.diff(log.offsets)
    quantiles = dict(
        zip(("min", "median", "p90", "max"), np.quantile(lengths, [0, 0.5, 0.9, 1]), strict=True)
    )
    return Inspection(
        **dict(prepared.summary),
        name=spec.name,
        session_lengths={"mean": lengths.mean(), **quantiles},
        shares={name: flags.mean() for name, flags in case_flags(log, split, split.test).items()},
        leaks=signs,
        scored_cases=len(cases),
        baselines={
            name: {m: float(per_case(m, ranks).mean()) for m in case_metrics(evaluation.k)}
            for name, ranks in (without | with_pages).items()
        },
        hyptrails=_hyptrails(log),
        verdict=(
            "A sweep is not worth running yet: pages may give their item away, so settle the "
            "possible leak first."
            if signs and any(signs.warnings())
            else _verdict(prepared, evaluation.select, without["markov"], with_pages, shuffled)
        ),
    )


def _page_baselines(contents: Contents) -> Iterator[tuple[str, Representation]]:
    """Those of a sweep under their plain names, then the same on every other field that fits."""
    for name, reader, kind in (
        ("page_popularity", "cpid", "tags"),
        ("listed", "first_item", "items"),
    ):
        fitting = [field for field, values in contents.fields.items() if values.kind == kind]
        for field in fitting:
            yield (
                name if field == fitting[0] else f"{name}:{field}",
                Representation(reader, (field,)),
            )
        if kind == "tags":
            yield f"{name}:page-id" if fitting else name, Representation("upid")


def _hyptrails(log: Log) -> HypTrails | None:
    """On the first field of pages whose tags some item has too."""
    item_tags = first_tags(log.contents.item_fields)
    for name, field in log.contents.fields.items():
        if item_tags is None or field.kind != "tags":
            continue
        trails = Trails.of(log, field, item_tags)
        if trails.applies:
            evidence = {h: [trails.evidence(h, k) for k in BELIEFS] for h in HYPOTHESES}
            best = max(HYPOTHESES[:-1], key=lambda hypothesis: max(evidence[hypothesis][1:]))
            own, by_chance = trails.to_own_tags()
            return HypTrails(
                field=name,
                states=len(trails.twins),
                k=list(BELIEFS),
                evidence=evidence,
                best=best,
                to_own_tags=own,
                by_chance=by_chance,
            )
    return None


def _verdict(prepared: Prepared, metric: str, markov: Ints, pages: Ranks, shuffled: Ranks) -> str:
    def best_beating(rivals: Ranks) -> str | None:
        """The best page baseline among those that beat their rival by more than chance."""
        gains = {n: per_case(metric, pages[n]) - per_case(metric, rivals[n]) for n in pages}
        clear = [
            name
            for name, gain in gains.items()
            if gain.mean() > 0 and paired_p(gain[None]) < ALPHA / len(pages)
        ]
        return max(clear, key=lambda name: gains[name].mean(), default=None)

    def score(ranks: Ints) -> str:
        return f"{per_case(metric, ranks).mean():.3f}"

    if not pages:
        return "The log has no pages, so a sweep is worth running only to compare models."
    if (cases := prepared.summary.test_cases) < FEW_CASES:
        return (
            f"A sweep is hardly worth running: with {cases} test cases it could detect only a very "
            "large gain, so give a longer log or a larger split.test."
        )
    # A baseline can beat markov by its fallback on popular items alone, so shuffling comes first.
    if not (telling := best_beating(shuffled)):
        vectors = any(field.kind == "vector" for field in prepared.log.contents.fields.values())
        return (
            "A sweep is probably not worth running: no baseline does clearly better with the real "
            "pages than with shuffled ones"
            + (", though none of them reads vectors." if vectors else ".")
        )
    if name := best_beating(dict.fromkeys(pages, markov)):
        return (
            f"A sweep is worth running: pages alone ({name}) reach {metric} {score(pages[name])}, "
            f"where the last item alone (markov) reaches {score(markov)}."
        )
    return (
        f"A sweep is worth running: pages tell something ({telling} reaches {metric} "
        f"{score(pages[telling])}, and {score(shuffled[telling])} if they are shuffled), but only "
        f"a model can show whether they add to the last item (markov reaches {score(markov)})."
    )
