"""MovieLens in each edition's layout, from a folder, a zip or a server. Invented ratings."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from shop_logs import carried, outside, prepared, sessions, write

from sweeper.datasets import movielens
from sweeper.datasets.prepare import data_tables
from sweeper.errors import InputError

MOVIES = {1: ("Café, The", "Drama|War"), 2: ("A: B", "War|Drama"), 10: ('"C"', "Comedy")}
RATINGS = [
    (2, 10, 4, 30),
    (1, 10, 5, 100),
    (1, 1, 3, 9),
    (2, 2, 1, 30),
    (1, 2, 4, 10),
    (2, 1, 2, 31),
]
LAST = {"kind": "last"}


def edition(folder, layout):
    folder.mkdir(parents=True)

    def save(name, separator, rows, encoding="latin-1"):
        write(
            folder / name,
            "".join(f"{separator.join(map(str, r))}\r\n" for r in rows).encode(encoding),
        )

    if layout == "100k":
        save("u.data", "\t", RATINGS)
        places = {"Comedy": 5, "Drama": 8, "War": 17}
        flags = {id: {places[g] for g in genres.split("|")} for id, (_, genres) in MOVIES.items()}
        rows = [
            (id, MOVIES[id][0], "", "", "", *(int(i in flags[id]) for i in range(19)))
            for id in MOVIES
        ]
        save("u.item", "|", rows)
    elif layout == "1m":
        save("ratings.dat", "::", RATINGS)
        save("movies.dat", "::", [(id, *movie) for id, movie in MOVIES.items()])
    else:
        save("ratings.csv", ",", [("userId", "movieId", "rating", "timestamp"), *RATINGS])
        rows = [(id, '"' + title.replace('"', '""') + '"', g) for id, (title, g) in MOVIES.items()]
        save("movies.csv", ",", [("movieId", "title", "genres"), *rows], "utf-8")
    return folder


def zipped(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder.parent, folder.name))


@pytest.mark.parametrize("layout", ["100k", "1m", "csv"])
@pytest.mark.parametrize("pack", [Path, zipped])
def test_pages_show_the_next_movies_genres(layout, pack, tmp_path):
    path = pack(edition(tmp_path / "ml", layout))
    prev = prepared("movielens", LAST, path=path, version="20m")
    assert sessions(prev) == {
        "1": "[Drama|War] 1 [Drama|War] 2 [Comedy] 10",
        "2": "[Comedy] 10 [Drama|War] 2 [Drama|War] 1",
    }
    assert carried(prev, "genres") == carried(prev, "genres", of_items=True)
    assert sessions(prepared("movielens", LAST, path=path, pages="group")) == {
        "1": "[Drama|War] 1 2 [Comedy] 10",
        "2": "[Comedy] 10 [Drama|War] 2 1",
    }


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    archive = zipped(edition(tmp_path / "site" / "ml-1m", "1m"))
    handler = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SWEEPER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(movielens, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(InputError, match="SHA256 hash"):
            prepared("movielens", LAST, version="1m")
        assert not list((tmp_path / "cache").rglob("*.zip"))
        with pytest.raises(InputError, match=r"set dataset\.path .* 404"):
            prepared("movielens", LAST, version="25m")
        monkeypatch.setitem(
            movielens.SHA256, "1m", hashlib.sha256(archive.read_bytes()).hexdigest()
        )
        downloaded = prepared("movielens", LAST, version="1m")
        server.shutdown()
    assert prepared("movielens", LAST, version="1m").digest == downloaded.digest
    assert prepared("movielens", LAST, path=archive).digest == downloaded.digest


@pytest.mark.parametrize(
    ("file", "added", "message"),
    [
        ("ratings.csv", "1,2,3\n", "Row #8"),
        ("ratings.csv", "1,99,3,5\n", "movie 99 is rated, but movies.csv lacks it"),
        ("movies.csv", "x\n", "movies.csv, line 5"),
    ],
)
def test_damaged_files_are_refused(file, added, message, tmp_path):
    folder = edition(tmp_path / "ml", "csv")
    write(folder / file, (folder / file).read_bytes() + added.encode())
    with pytest.raises(InputError, match=message):
        prepared("movielens", LAST, path=folder)


@pytest.mark.parametrize("kind", ["users", "time", "last"])
def test_prev_and_group_have_the_known_pages_and_the_same_cases(kind):
    prev, group = (
        prepared("movielens", {"kind": kind}, path=outside("ml-latest-small"), pages=pages)
        for pages in ("prev", "group")
    )
    assert (prev.summary.kept.page_events, group.summary.kept.page_events) == (100_836, 96_109)
    assert len(prev.log.contents.page_ids) == 951
    first, second = (data_tables(data)["cases"][["session", "target"]] for data in (prev, group))
    assert first.equals(second)
