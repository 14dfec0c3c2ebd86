"""Peers run in environments of their own, since they pin versions that sweeper does not."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

ENVIRONMENTS = Path(__file__).parent.parent / ".peers"


def python_with(name, *requirements):
    """A Python that has `requirements` beside our version of torch. Installs them at first."""
    folder = ENVIRONMENTS / name
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        torch = f"torch=={version('torch').partition('+')[0]}"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", torch, *requirements], check=True
        )
        (folder / "installed").touch()
    return python
