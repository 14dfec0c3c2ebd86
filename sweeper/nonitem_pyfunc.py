"""An export as an MLflow pyfunc model. This file is copied into it, so it must not need sweeper."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from mlflow.exceptions import MlflowException

from nonitem_models.recommender import Recommender

COLUMN = "history"


class Served:
    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender

    def predict(self, rows: Any, params: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """`rows` is a data frame with a history in each row; `params` are `k` and `mask_seen`."""
        try:
            answers = self.recommender.recommend_many(rows[COLUMN], **(params or {}))
        except ValueError as error:
            # The server keeps the message of any other error from its client.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return [asdict(answer) for answer in answers]


def _load_pyfunc(folder: str) -> Served:
    return Served(Recommender.load(folder))
