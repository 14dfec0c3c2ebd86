"""Starting a Ray that keeps to this machine, or joining a cluster."""

import logging
import os
import signal
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray.exceptions import AuthenticationError

import nonitem_models
import sweeper
from sweeper import chatter
from sweeper.cluster import nodes
from sweeper.cluster.address import answering
from sweeper.errors import InputError
from sweeper.resources import Machine, Request

# Ray puts sockets some 70 characters below its folder, and their paths may have 107.
MAX_TEMP_LENGTH = 20


@contextmanager
def started(request: Request) -> Iterator[None]:
    machine = Machine.this()
    short = None if len(tempfile.gettempdir()) <= MAX_TEMP_LENGTH else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="ray", dir=short, ignore_cleanup_errors=True) as folder,
        # The dashboard's process starts even when it is turned off, and probes cloud addresses.
        mock.patch.object(Node, "start_api_server"),
        # These two take seconds to start, to scale a cluster and to forward logs that nobody reads.
        mock.patch.object(Node, "start_monitor"),
        mock.patch.object(Node, "start_log_monitor"),
        # Listen on loopback. Ray reads the variable on import, and a plug-in may have imported it.
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        # Nobody else needs its token, and one made by Ray is announced and left in the home folder.
        mock.patch.dict(os.environ, RAY_AUTH_TOKEN=os.urandom(32).hex()),
        _connected(
            address="local",
            num_cpus=request.cpus or machine.cpus,
            num_gpus=machine.gpus if request.gpus is None else request.gpus,
            include_dashboard=False,
            _temp_dir=folder,
        ),
    ):
        yield


@contextmanager
def joined(request: Request) -> Iterator[None]:
    """Workers get both packages from here, so their nodes need only the dependencies."""
    address = answering(str(request.address))
    code = [str(Path(package.__path__[0])) for package in (nonitem_models, sweeper)]
    with _connected(address=address, runtime_env={"py_modules": code, "excludes": ["*.pyc"]}):
        nodes.wait_for(request)
        yield


@contextmanager
def _connected(address: str, **options: Any) -> Iterator[None]:
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            # Ray would record the command line, with any password in it.
            mock.patch("ray._private.utils.get_entrypoint_name", return_value="sweeper"),
            mock.patch("ray._private.utils.set_sigterm_handler"),
        ):
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
            except (AuthenticationError, ConnectionError, RuntimeError) as error:
                if address == "local":
                    raise
                raise InputError(_refusal(address, error)) from None
        chatter.divert("ray")
        # It warns that Tune's own result files are missing. The results are in the store.
        logging.getLogger("ray.tune.analysis").setLevel(logging.ERROR)
        signal.signal(signal.SIGTERM, on_term)  # Ray's core has put its own in place
        yield
    finally:
        ray.shutdown()


def _refusal(address: str, error: Exception) -> str:
    if isinstance(error, AuthenticationError):
        return f"the cluster at {address} wants its token; set RAY_AUTH_TOKEN as on its head"
    why = " ".join(str(error.__cause__ or error).split())
    return (
        f"the cluster at {address} cannot be joined: {why} (sweeper must run on one of its nodes, "
        "with the same Python and Ray)"
    )
