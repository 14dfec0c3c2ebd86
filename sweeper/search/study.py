"""All use of Optuna. A study is built anew from stored points, so nothing else needs storing."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from sweeper.records import Dimension, Point

RANDOM_POINTS = 6  # before TPE has anything to go by
TRIES = 20

optuna.logging.set_verbosity(optuna.logging.ERROR)


def proposals(
    space: Mapping[str, Dimension], known: Sequence[Point], sampler: str, seed: int
) -> Iterator[dict[str, Any]]:
    """A few proposals for the next point, to take the first that is new and possible."""
    study = _study(space, known)
    study.sampler = (
        optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_POINTS)
        if sampler == "tpe"
        else optuna.samplers.RandomSampler(seed)
    )
    for _ in range(TRIES):
        trial = study.ask(_distributions(space))
        yield {
            setting: d.choices[trial.params[setting]] if d.choices else trial.params[setting]
            for setting, d in space.items()
        }
        study.tell(trial, state=TrialState.FAIL)


def importance(space: Mapping[str, Dimension], points: Sequence[Point]) -> dict[str, float]:
    """Each setting's share in telling the best points from the rest; empty if too few differ.

    A stopped point counts with the score that it had reached.
    """
    scored = [p.model_copy(update={"status": "finished"}) for p in points if p.score is not None]
    if len({point.score for point in scored}) < 4:
        return {}
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return optuna.importance.get_param_importances(_study(space, scored), evaluator=evaluator)


def _study(space: Mapping[str, Dimension], points: Sequence[Point]) -> optuna.Study:
    study = optuna.create_study(direction="maximize")
    for point in points:
        finished = point.status == "finished"
        # TPE ranks pruned trials by how far they came, then by score; those with neither last.
        reached = {point.epochs: point.score or 0.0} if point.status == "stopped" else {}
        trial = optuna.trial.create_trial(
            state=TrialState.COMPLETE if finished else TrialState.PRUNED,
            value=point.score if finished else None,
            intermediate_values=reached,
            distributions=_distributions(space),
            params={
                setting: d.choices.index(point.values[setting])
                if d.choices
                else point.values[setting]
                for setting, d in space.items()
            },
        )
        study.add_trial(trial)
    return study


def _distributions(space: Mapping[str, Dimension]) -> dict[str, BaseDistribution]:
    """Choices go by their places, since Optuna takes no list as one."""
    return {
        setting: CategoricalDistribution(range(len(d.choices)))
        if d.choices
        else IntDistribution(int(d.low), int(d.high), d.log)
        if d.whole
        else FloatDistribution(d.low, d.high, d.log)
        for setting, d in space.items()
    }
