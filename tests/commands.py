"""Running `sweeper` as users do."""

import subprocess
import sys

RUN = [sys.executable, "-m", "sweeper.run"]
SWEEPER = [sys.executable, "-c", "from sweeper.cli import main; main()"]


def finished(command, folder, code=0):
    """What `command` printed, having ended with `code`."""
    done = subprocess.run(
        [str(word) for word in command], cwd=folder, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def outcome_of(trial):
    """Take a trial to its end."""
    list(trial)
    return trial.outcome
