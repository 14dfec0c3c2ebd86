import pytest

from sweeper.errors import InputError
from sweeper.resources import Allotment, Machine, Request

HEAD = Machine(0, 0)


@pytest.mark.parametrize(
    ("request_", "machines", "trials", "share", "workers"),
    [
        (Request(), [Machine(4, 0)], 100, 0, 4),
        (Request(gpus=0), [Machine(16, 1)], 100, 0, 16),
        (Request(gpus=8), [Machine(96, 8)], 920, 0.25, 32),
        (Request(gpus=2), [Machine(96, 8)], 920, 0.25, 8),
        (Request(), [Machine(96, 8)], 8, 1, 8),  # shared, six GPUs would idle
        (Request(), [Machine(8, 8)], 920, 1, 8),  # likewise, for lack of cores
        (Request(cpus=24), [Machine(96, 8)], 920, 0.3333, 24),
        (Request(), [HEAD, Machine(64, 4), Machine(8, 4), Machine(32, 0)], 920, 0.5, 16),
        (Request(gpus_per_trial=0.1), [Machine(64, 1), Machine(4, 1)], 920, 0.1, 14),
    ],
)
def test_shares_keep_every_gpu_busy_within_the_caps(request_, machines, trials, share, workers):
    allotment = Allotment.of(request_, machines, trials)
    assert (allotment.gpus_per_trial, allotment.workers(machines)) == (share, workers)


def test_a_gpu_without_a_core_beside_it_does_not_count():
    request = Request(gpus=2, address="auto")
    assert (
        request.shortfall([Machine(0, 1), Machine(4, 1)])
        == "--gpus is 2, but the cluster has 1 GPU"
    )
    assert request.shortfall([Machine(1, 1), Machine(4, 1)]) is None


@pytest.mark.parametrize("share", [0, 1.5, float("nan")])
def test_an_impossible_share_is_refused(share):
    with pytest.raises(InputError, match="--gpus-per-trial"):
        Request(gpus_per_trial=share)
