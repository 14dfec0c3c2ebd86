"""What can happen to a sweep on one machine."""

import os
import signal

import pytest
from commands import RUN, SWEEPER, finished
from hosts import children, processes, shell, until
from sweeping import Driver, assert_undisturbed, held, notes

COMMAND = [*RUN, "spec.yaml", "--checkpoint-every=0"]


def survivors(folder):
    """Every process that a driver has started has its environment. Ray's workers retitle theirs."""
    ours = set(processes(f"WITNESS={folder}", "environ")) - {os.getpid()}
    return ours | {note["pid"] for note in notes(folder)} & set(processes("ray::"))


def assert_none_lives_on(folder):
    """Ray's agents train nothing. One that was still starting takes a minute to give up."""
    until(lambda: not survivors(folder) - {*processes("Agent"), *processes("/agent")}, seconds=20)


def test_a_driver_killed_at_ten_moments_loses_nothing(expected, folder):
    sweeps = folder / "sweeps"

    def stored(pattern):
        """One more such file than there are now."""
        before = len(list(sweeps.glob(pattern)))
        return lambda: len(list(sweeps.glob(pattern))) > before

    moments = {
        "the store is being created": lambda: stored(".new-*/mlflow.db"),
        "the store has just been created": lambda: stored("mlflow.db"),
        "the plan is being written": lambda: stored("artifacts/spec/*"),
        "Ray is starting": lambda: lambda: len(children(driver.pid)) > 1,
        "a result has reached the disk": lambda: stored("spec/outbox/*.zip"),
        "a run's artifacts are being stored": lambda: stored("artifacts/spec/*/artifacts"),
        "a trial has a checkpoint": lambda: stored("spec/checkpoints/[!.]*"),
        "some trials are done": lambda: "[3/",
        "the last trial is done": lambda: lambda: driver.printed.count(" valid ") == todo(driver),
        "the report is being written": lambda: stored("spec/report/*"),
    }
    for moment in moments.values():
        reached = moment()
        with Driver(COMMAND, folder) as driver:
            driver.reach(reached)
        assert_none_lives_on(folder)
    assert "0 to run" in finished(COMMAND, folder)
    assert_undisturbed(expected, folder)
    assert not list(sweeps.glob(".new-*"))


def todo(driver):
    before, found, _ = driver.printed.partition(" to run")
    return int(before.split()[-1]) if found else None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_stops_it_at_once_and_a_trial_goes_on_from_its_checkpoint(expected, folder, stop):
    with held(4, folder), Driver([*COMMAND, "--cpus=1"], folder, process_group=0) as driver:
        driver.reach(lambda: len(notes(folder)) == 4)
        assert "another `sweeper run` is working on spec" in finished(COMMAND, folder, 2)
        os.killpg(driver.pid, stop)  # to the whole group, as a terminal and Slurm do
        assert "Finished work is kept" in driver.end(130, seconds=10)
        assert_none_lives_on(folder)
    assert "1 finished, 0 failed, 0 stale, 8 missing" in finished(
        [*SWEEPER, "status", "spec"], folder
    )
    finished(COMMAND, folder)
    assert_undisturbed(expected, folder)
    assert len(notes(folder)) == 4 * 6 + 1  # only the epoch that was cut short is trained twice


def test_a_killed_worker_is_replaced_and_an_exception_is_not_retried(expected, folder):
    with Driver([*COMMAND, "--cpus=1"], folder) as driver:
        with held(4, folder):
            driver.reach(lambda: len(notes(folder)) == 4)
            os.kill(notes(folder)[0]["pid"], signal.SIGKILL)
        assert "witness items_only seed=1 lost its worker" in driver.end()
    assert_undisturbed(expected, folder)
    assert len(notes(folder)) == 4 * 6 + 1

    (folder / "notes.jsonl").unlink()
    finished([*COMMAND, "--set=models.witness.raises=true"], folder, 1)
    assert len(notes(folder)) == 4


@pytest.mark.parametrize("step", [1, 6], ids=["a checkpoint", "a result"])
def test_a_full_disk_stops_it_in_plain_words_and_loses_nothing(expected, folder, step):
    disk = folder / "sweeps"
    disk.mkdir()
    shell(f"mount -t tmpfs -o size=20m tmpfs '{disk}'")
    try:
        with Driver(COMMAND if step == 1 else COMMAND[:-1], folder) as driver:
            with held(step, folder):
                driver.reach(lambda: any(note["step"] == step for note in notes(folder)))
                shell(f"cat /dev/zero > '{disk}/ballast' 2>/dev/null || true")
            assert "Error: the disk is full" in driver.end(2)
        assert "full" in finished(COMMAND, folder, 2)
        (disk / "ballast").unlink()
        finished(COMMAND, folder)
        assert_undisturbed(expected, folder)
    finally:
        shell(f"umount --lazy '{disk}'")


def test_auto_without_a_cluster_is_refused(folder):
    alone = ["unshare", "--pid", "--fork", "--mount-proc", "env", f"RAY_TMPDIR={folder}"]
    assert "is in no Ray cluster" in finished([*alone, *COMMAND, "--address=auto"], folder, 2)


def test_two_sweeps_begin_one_store_at_once(expected, folder):
    with Driver([*RUN, "spec.yaml", "--cpus=1"], folder) as driver:
        finished([*RUN, "spec.yaml", "--cpus=1", "--set=name=other"], folder)
        driver.end()
    for name in ("spec", "other"):
        assert_undisturbed(expected, folder, name)
