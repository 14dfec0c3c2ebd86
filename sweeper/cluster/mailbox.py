"""How files travel between the driver and its workers: Tune would keep whatever it carries."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


class Mailbox:
    """Holds one letter for each Tune trial, on the driver's node, so that it outlives any other."""

    def __init__(self) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._actor: Any = (
            ray.remote(_Letters).options(num_cpus=0, scheduling_strategy=here).remote()
        )

    def put(self, trial_id: str, letter: Any) -> None:
        ray.get(self._actor.put.remote(trial_id, letter))

    def take(self, trial_id: str) -> Any:
        """None if there is none."""
        return ray.get(self._actor.take.remote(trial_id))


class _Letters:
    def __init__(self) -> None:
        self._letters: dict[str, Any] = {}

    def put(self, trial_id: str, letter: Any) -> None:
        self._letters[trial_id] = letter

    def take(self, trial_id: str) -> Any:
        return self._letters.pop(trial_id, None)
