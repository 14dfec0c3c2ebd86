"""Long trials' latest states. They lie on the driver's disk, so a trial can go on on any node."""

import shutil
from pathlib import Path

from sweeper.files import replace_file


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        """`folder` is the sweep's."""
        self._folder = folder / "checkpoints"

    def read(self, key: str) -> bytes | None:
        path = self._folder / key
        return path.read_bytes() if path.exists() else None

    def write(self, key: str, content: bytes) -> None:
        replace_file(self._folder / key, content)

    def drop(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def clear(self) -> None:
        """Once a sweep has ended, any that are left belong to trials of an earlier plan."""
        shutil.rmtree(self._folder, ignore_errors=True)
