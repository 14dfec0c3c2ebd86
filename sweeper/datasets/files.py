"""Which files a path stands for, what format they have, and a digest of their bytes."""

import glob
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import xxhash

from sweeper.datasets.settings import Format
from sweeper.errors import InputError

MAX_GIGABYTES = 100
_COMPRESSED = (".gz", ".bz2", ".zst")
_FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}


def expand(path: Path, key: str) -> list[Path]:
    """The file, the files below the folder or the matches of the glob, in order of name."""
    if path.is_file():
        found = [path]
    elif path.is_dir():
        # Spark and its like leave markers such as _SUCCESS and .crc beside their data.
        found = [file for file in path.rglob("[!._]*") if file.is_file()]
    else:
        # Folders that exist are meant as they are spelt, even with a bracket in their name.
        folder = next(parent for parent in path.parents if parent.is_dir())
        pattern = str(path.relative_to(folder))
        found = [file for file in folder.glob(pattern) if file.is_file()]
    if not found:
        wrong = (
            "matches no file" if path.exists() or glob.has_magic(path.name) else "does not exist"
        )
        raise InputError(f"{key}: {path} {wrong}")
    if sum(file.stat().st_size for file in found) > MAX_GIGABYTES * 10**9:
        raise InputError(f"{key}: {path} is over {MAX_GIGABYTES} GB; give a shorter period")
    return sorted(found)


def named_format(file: Path) -> Format | None:
    name = file.with_suffix("") if file.suffix in _COMPRESSED else file
    return _FORMATS.get(name.suffix.lower())


def format_of(file: Path, given: Format | None) -> Format:
    if found := given or named_format(file):
        return found
    raise InputError(
        f"{file}: its name does not tell its format; set format to csv, tsv, parquet or jsonl"
    )


def digest_of_files(files: Iterable[Path]) -> list[tuple[str, str]]:
    """Each file's ending, which decides how it is read, and a digest of all its bytes."""
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, cast(Any, xxhash.xxh3_128))
        digests.append(("".join(file.suffixes), digest.hexdigest()))
    return digests
