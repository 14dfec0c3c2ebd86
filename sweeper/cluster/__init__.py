"""All use of Ray. Importing this file does not import it, so a finished sweep never does."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sweeper.jobs import Data
from sweeper.resources import Request

if TYPE_CHECKING:
    from sweeper.cluster.running import Cluster

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the other prints a banner however quiet it is told to be
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # with it, an interrupted run looks finished
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # a sweep resumes from the store
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the feed holds trials back itself
}


@contextmanager
def opened(request: Request, data: Mapping[str, Data]) -> Iterator[Cluster]:
    """The cluster at the request's address, or else a Ray of our own."""
    os.environ.update(TUNE_SETTINGS)

    from sweeper.cluster import connecting
    from sweeper.cluster.running import Cluster

    with connecting.joined(request) if request.address else connecting.started(request):
        yield Cluster(request, data)
