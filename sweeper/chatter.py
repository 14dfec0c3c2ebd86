"""The libraries' warnings and errors. They go to a sweep's log file, never to the terminal."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sweeper.credentials import scrubbed

_LIBRARIES = logging.Logger("libraries")
_LIBRARIES.addHandler(logging.NullHandler())


def divert(library: str) -> None:
    """Call it once the library has set up its own logging."""
    logger = logging.getLogger(library)
    logger.handlers, logger.parent, logger.propagate = [], _LIBRARIES, True
    logger.setLevel(logging.WARNING)


@contextmanager
def kept_in(path: Path, tracking_uri: str | None) -> Iterator[None]:
    handler = _Appender(path, tracking_uri)
    _LIBRARIES.addHandler(handler)
    try:
        yield
    finally:
        _LIBRARIES.removeHandler(handler)


class _Appender(logging.Handler):
    def __init__(self, path: Path, tracking_uri: str | None) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        self._path, self._uri = path, tracking_uri

    def emit(self, record: logging.LogRecord) -> None:
        text = scrubbed(self.format(record), self._uri) if self._uri else self.format(record)
        # The sweep itself tells of a full disk.
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            print(text, file=file)
