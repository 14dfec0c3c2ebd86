"""What a cluster has to offer, and waiting until it is enough."""

import time

import ray
from ray._private.state import state

from sweeper.console import console, count
from sweeper.errors import InputError
from sweeper.resources import Machine, Request, total

MOST_NODES = 64  # of a group that an autoscaler may grow without limit
REMINDER_SECONDS = 60


def alive() -> list[Machine]:
    return [_machine(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def possible() -> list[Machine]:
    """The nodes that an autoscaler may start, or without one those that are there."""
    config = state.get_cluster_config()
    return [
        _machine(group.resources)
        for group in (config.node_group_configs if config else ())
        for _ in range(MOST_NODES if group.max_count < 0 else min(group.max_count, MOST_NODES))
    ] or alive()


def waiting_line() -> str:
    have = total(alive())
    free = ray.available_resources()
    return (
        f"Waiting for nodes: the cluster has {count(have.cpus, 'core')} and "
        f"{count(have.gpus, 'GPU')}, of which {free.get('CPU', 0):g} and {free.get('GPU', 0):g} "
        "are free."
    )


def wait_for(request: Request) -> None:
    """Refuse a request that the cluster cannot meet once `wait_for_nodes` has passed."""
    started, reminder = time.monotonic(), 0.0
    while (short := request.shortfall(possible())) or not total(possible()).cpus:
        waited = time.monotonic() - started
        if short and waited >= request.wait_for_nodes:
            raise InputError(
                f"{short}; leave the option out to use what there is, or give nodes time to join "
                "with --wait-for-nodes SECONDS"
            )
        if waited >= reminder:
            console.print(waiting_line())
            reminder += REMINDER_SECONDS
        time.sleep(1)


def _machine(resources: dict[str, float]) -> Machine:
    return Machine(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))
