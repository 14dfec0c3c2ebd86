"""One driver to a sweep: by a lock on its folder and, in a shared store, by a lease."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import NAMESPACE_URL, uuid4, uuid5

from filelock import FileLock, Timeout

from sweeper.errors import InputError
from sweeper.files import replace_file
from sweeper.store import tags
from sweeper.store.sweeps import Store
from sweeper.store.tracking import Tracking

RENEW_SECONDS, LEASE_SECONDS = 20, 90
SETTLE_SECONDS = 0.5  # MLflow cannot compare and set, so of two that begin at once the later wins
RELEASE_SECONDS = 1


@contextmanager
def claimed(name: str, out: Path, tracking_uri: str | None) -> Iterator[Store]:
    """The sweep `name`, begun if it is new, which no other driver may write to meanwhile."""
    with _locked(name, out), (tracking := Tracking(out, tracking_uri)).reaching():
        store = Store.create(name, tracking)
        with nullcontext() if tracking_uri is None else _leased(store, _identity(out / name)):
            yield store


@contextmanager
def _locked(name: str, out: Path) -> Iterator[None]:
    lock = FileLock(out / name / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another `sweeper run` is working on {name} in {out}") from None
    except OSError as error:
        raise InputError(f"--out {out} cannot be written to: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _identity(folder: Path) -> str:
    """The same for each driver that locks `folder`, so that a killed one's lease is no obstacle."""
    if not (path := folder / ".driver").exists():
        replace_file(path, uuid4().hex.encode())
    return uuid5(NAMESPACE_URL, f"{folder.resolve()} {path.read_text()}").hex


@contextmanager
def _leased(store: Store, identity: str) -> Iterator[None]:
    def refuse_others() -> None:
        lease = json.loads(store.tag(tags.DRIVER) or "null")
        if lease and lease["driver"] != identity and lease["until"] > time.time():
            raise InputError(
                f"another `sweeper run` on {lease['host']} is working on {store.name} at "
                f"{store.tracking.shown}; if it has died, try again in {LEASE_SECONDS} seconds"
            )

    def lease_for(seconds: float) -> None:
        lease = {"driver": identity, "host": socket.gethostname(), "until": time.time() + seconds}
        store.set_tag(tags.DRIVER, json.dumps(lease))

    def renew() -> None:
        ending = False
        while not ending:
            ending = ended.wait(RENEW_SECONDS)
            with suppress(Exception):  # the outbox tells of a store that is away
                lease_for(0 if ending else LEASE_SECONDS)

    refuse_others()
    lease_for(LEASE_SECONDS)
    time.sleep(SETTLE_SECONDS)
    refuse_others()
    ended, renewing = threading.Event(), threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join(RELEASE_SECONDS)
