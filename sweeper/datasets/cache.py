"""Arrays kept between runs, under a digest of all that they were made from."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pooch
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from sweeper.errors import InputError

Arrays = Mapping[str, NDArray[Any]]
ENTRIES = 32  # on each shelf; the least recently used go first


def cache_folder() -> Path:
    return Path(os.environ.get("SWEEPER_CACHE") or pooch.os_cache("sweeper")).expanduser()


def entry(shelf: str, *origin: object) -> Path:
    key = xxhash.xxh3_128_hexdigest(json.dumps(origin).encode())
    return cache_folder() / shelf / f"{key}.safetensors"


def load(path: Path) -> Arrays | None:
    """None if the entry is missing or cut short."""
    try:
        arrays = load_file(path)
    except OSError, SafetensorError:
        return None
    with suppress(OSError):  # a cache that others filled may be read-only
        os.utime(path)
    return arrays


def save(path: Path, arrays: Arrays) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Written aside, so that a reader sees all of an entry or none.
        with TemporaryDirectory(dir=path.parent) as folder:
            aside = Path(folder) / "entry"
            save_file({name: np.ascontiguousarray(a) for name, a in arrays.items()}, aside)
            aside.replace(path)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"the cache in {cache_folder()} cannot be written ({error}); "
            "set the environment variable SWEEPER_CACHE to another folder"
        ) from error
    with suppress(FileNotFoundError):  # another process is clearing out as well
        for old in sorted(path.parent.glob("*.safetensors"), key=os.path.getmtime)[:-ENTRIES]:
            old.unlink()
