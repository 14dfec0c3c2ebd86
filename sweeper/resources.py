"""The cores and GPUs that a sweep may use, and each trial's share of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from sweeper.console import count
from sweeper.errors import InputError

# At batch 64 these models leave most of a GPU idle, and take a small part of its memory.
TRIALS_PER_GPU = 4
CHECKPOINT_SECONDS = 120


class Machine(NamedTuple):
    cpus: int
    gpus: int

    @classmethod
    def this(cls) -> Self:
        """What this process may use."""
        import joblib
        import torch

        return cls(joblib.cpu_count(), torch.cuda.device_count())


@dataclass(frozen=True)
class Request:
    """Where and how the user wants trials to run. `cpus` and `gpus` are caps."""

    cpus: int | None = None
    gpus: int | None = None
    gpus_per_trial: float | None = None
    address: str | None = None
    wait_for_nodes: float = 0
    checkpoint_seconds: float = CHECKPOINT_SECONDS

    def __post_init__(self) -> None:
        if self.gpus_per_trial is not None and not 0.01 <= self.gpus_per_trial <= 1:
            raise InputError(
                f"--gpus-per-trial is {self.gpus_per_trial:g}; a trial trains on one GPU at most, "
                "so set it to 1 or to a share such as 0.25"
            )
        if self.gpus_per_trial and self.gpus == 0:
            raise InputError("--gpus-per-trial is set, but there are no GPUs to use; leave it out")

    def shortfall(self, machines: Sequence[Machine]) -> str | None:
        """What is asked for and not there. Ray would wait for it for ever."""
        have, owner = total(machines), "the cluster has" if self.address else "this process can use"
        for option, asked, there in ("cpus", self.cpus, have.cpus), ("gpus", self.gpus, have.gpus):
            if asked is not None and asked > there:
                unit = option[:3].upper()
                has = count(there, unit) if there else f"no {unit}s"
                return f"--{option} is {asked}, but {owner} {has}"
        if self.gpus_per_trial and not have.gpus:
            return f"--gpus-per-trial is set, but {owner} no GPUs"
        return None


def total(machines: Sequence[Machine]) -> Machine:
    """A trial needs a core beside its GPU, so a machine without one offers nothing."""
    usable = [machine for machine in machines if machine.cpus]
    return Machine(sum(m.cpus for m in usable), sum(m.gpus for m in usable))


@dataclass(frozen=True)
class Allotment:
    """How trials are spread over what a request allows."""

    request: Request
    gpus_per_trial: float

    @classmethod
    def of(cls, request: Request, machines: Sequence[Machine], trials: int) -> Self:
        """Ray fills one GPU before the next, so by default only as many share as keep all busy."""
        cpus, gpus = _capped(request, machines)
        if not gpus or request.gpus_per_trial:
            return cls(request, request.gpus_per_trial or 0)
        cores = [machine.cpus // machine.gpus for machine in machines if all(machine)]
        sharing = max(min(TRIALS_PER_GPU, *cores, cpus // gpus, math.ceil(trials / gpus)), 1)
        return cls(request, math.floor(10_000 / sharing) / 10_000)  # Ray counts in 10,000ths

    @property
    def per_gpu(self) -> int:
        return math.floor(1 / self.gpus_per_trial) if self.gpus_per_trial else 1

    def workers(self, machines: Sequence[Machine]) -> int:
        """How many trials run at once. Each takes a core."""
        cpus, gpus = _capped(self.request, machines)
        if not self.gpus_per_trial:
            return cpus
        fitting = sum(min(machine.cpus, machine.gpus * self.per_gpu) for machine in machines)
        return min(cpus, gpus * self.per_gpu, fitting)

    def described(self, machines: Sequence[Machine]) -> str:
        workers = self.workers(machines)
        gpus = count(math.ceil(workers / self.per_gpu), "GPU")
        return count(workers, "worker") + (f" on {gpus}" if self.gpus_per_trial else "")


def _capped(request: Request, machines: Sequence[Machine]) -> Machine:
    have = total(machines)
    gpus = have.gpus if request.gpus is None else request.gpus
    return Machine(min(request.cpus or have.cpus, have.cpus), min(gpus, have.gpus))
