"""Results go to disk first, and from there to the store, on a thread of their own.

So no worker waits for the store, and nothing is lost while it is away or when the driver dies.
"""

import io
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sweeper.console import console, count
from sweeper.errors import InputError
from sweeper.files import replace_file
from sweeper.records import Outcome
from sweeper.store.sweeps import Store
from sweeper.store.writing import Result, Writer

RETRY_SECONDS = 3
PATIENCE_SECONDS = 120  # for a store that is away, once there is nothing else to do
HEADER = "result.json"


def waiting(folder: Path) -> list[Path]:
    """The results that the sweep in `folder` has not stored yet, oldest first."""
    return sorted((folder / "outbox").glob("*.zip"))


class Outbox:
    def __init__(self, store: Store, folder: Path) -> None:
        """Begins with what an earlier driver left in the sweep's `folder`."""
        self._store, self._folder = store, folder
        self._writer = Writer(store)
        self._changed = threading.Condition()
        self._tasks: deque[Callable[[], None]] = deque(
            partial(self._deliver, path) for path in waiting(folder)
        )
        self._tried = set(waiting(folder))
        self._trouble: str | None = None
        self._closed = False
        threading.Thread(target=self._work, daemon=True).start()

    def send(self, result: Result) -> None:
        path = self._folder / "outbox" / f"{time.time_ns()}.zip"
        replace_file(path, _packed(result))
        self.later(partial(self._deliver, path))

    def later(self, task: Callable[[], None]) -> None:
        """Call `task`, which writes to the store, until it succeeds. It is not kept on disk."""
        with self._changed:
            self._tasks.append(task)
            self._changed.notify_all()

    def flush(self) -> None:
        """Wait until all is stored, for as long as the store makes progress."""
        with self._changed:
            while self._tasks:
                if not self._changed.wait(PATIENCE_SECONDS) and self._trouble:
                    raise InputError(
                        f"the MLflow store at {self._store.tracking.shown} cannot be written to: "
                        f"{self._trouble}. {self._kept()}; run the same command when it is back"
                    )

    def close(self, seconds: float) -> None:
        """Store what can be stored within `seconds`, and leave the rest on disk."""
        with self._changed:
            self._changed.wait_for(lambda: not self._tasks or self._trouble, seconds)
            self._closed = True
            self._changed.notify_all()

    def _kept(self) -> str:
        return f"{self._folder / 'outbox'} keeps {count(len(waiting(self._folder)), 'result')}"

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tasks or self._closed)
                if self._closed:
                    return
            try:
                self._tasks[0]()
            except Exception as error:  # MLflow's, the network's, a database driver's or the disk's
                if not self._trouble:
                    console.print(
                        f"The store is away ({self._store.tracking.why(error)}). "
                        "Results wait on disk, and are written when it is back."
                    )
                self._trouble = self._store.tracking.why(error)
                self._tasks.rotate(-1)  # one that the store refuses must not hold up the rest
                time.sleep(RETRY_SECONDS)
                continue
            with self._changed:
                self._tasks.popleft()
                if self._trouble and not self._tasks:
                    console.print("The store is back, and has all results.")
                    self._trouble = None
                self._changed.notify_all()

    def _deliver(self, path: Path) -> None:
        again = path in self._tried
        self._tried.add(path)
        try:
            self._writer.write(_unpacked(path), again)
        except BadZipFile:
            console.print(f"{path} was cut short, as by a power cut; its trial counts as missing.")
        path.unlink()
        self._tried.remove(path)


def _packed(result: Result) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        bare = replace(result, outcome=replace(result.outcome, files={}))
        archive.writestr(HEADER, json.dumps(asdict(bare)))
        for name, file in result.outcome.files.items():
            archive.writestr(name, file)
    return content.getvalue()


def _unpacked(path: Path) -> Result:
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    fields = json.loads(files.pop(HEADER))
    return Result(**fields | {"outcome": Outcome(**fields["outcome"] | {"files": files})})
