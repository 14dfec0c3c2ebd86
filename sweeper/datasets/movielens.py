"""MovieLens: each user's ratings are a session, and pages show the next movie's genres."""

import csv
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pooch
import pyarrow as pa
import pyarrow.csv

from nonitem_models.filters import follows_same
from nonitem_models.log import Contents, Ints, Lists, Log, offsets_of
from nonitem_models.vocabulary import places_in
from sweeper.datasets.cache import cache_folder
from sweeper.datasets.listed import for_contents
from sweeper.datasets.reading import Reading
from sweeper.datasets.sessions import in_order
from sweeper.datasets.settings import MovieLens
from sweeper.errors import InputError

ADDRESS = "https://files.grouplens.org/datasets/movielens/"
SHA256 = {
    "100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    "20m": "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3",
    "25m": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    "latest-small": None,  # GroupLens changes its contents
}
FLAGGED_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance"),
    *("Sci-Fi", "Thriller", "War", "Western"),
)

WARNING = (
    "MovieLens pages are synthetic: they show the next movie's genres on purpose, so these scores "
    "cannot be compared with plain MovieLens results."
)

Entry = Path | zipfile.Path


@dataclass(frozen=True)
class Layout:
    ratings: str
    movies: str
    separator: str
    names: tuple[str, ...] | None  # of the ratings' columns, where the file has no header


_COLUMNS = ("userId", "movieId", "rating", "timestamp")
LAYOUTS = (
    Layout("ratings.csv", "movies.csv", ",", None),
    # The reader splits at one character, so each `::` leaves an empty column.
    Layout(
        "ratings.dat", "movies.dat", ":", ("userId", "", "movieId", "", "rating", "", "timestamp")
    ),
    Layout("u.data", "u.item", "\t", _COLUMNS),
)


def files_of(dataset: MovieLens) -> dict[str, list[Path]]:
    source = locate(dataset)
    _, *found = find_files(source)
    return {"path": [file for file in found if isinstance(file, Path)] or [source]}


def locate(dataset: MovieLens) -> Path:
    """The folder or zip to read, downloaded if need be."""
    if dataset.path:
        if not dataset.path.exists():
            raise InputError(f"dataset.path: {dataset.path} does not exist")
        return dataset.path
    name = f"ml-{dataset.version}.zip"
    folder = cache_folder() / "downloads"
    try:
        return Path(pooch.retrieve(ADDRESS + name, SHA256[str(dataset.version)], name, folder))
    except (OSError, ValueError) as error:
        raise InputError(
            f"could not download {ADDRESS}{name}; fetch it yourself and set dataset.path "
            f"to the zip. The cause: {error}"
        ) from error


def find_files(source: Path) -> tuple[Layout, Entry, Entry]:
    """The edition's layout, ratings and movies, in `source` or one folder below it."""
    if not source.is_dir() and not zipfile.is_zipfile(source):
        raise InputError(f"dataset.path: {source} is neither a folder nor a zip")
    root: Entry = source if source.is_dir() else zipfile.Path(source)
    found = [
        (layout, folder / layout.ratings, folder / layout.movies)
        for folder in (root, *(entry for entry in root.iterdir() if entry.is_dir()))
        for layout in LAYOUTS
        if (folder / layout.ratings).exists() and (folder / layout.movies).exists()
    ]
    if not found:
        pairs = ", or ".join(f"{layout.ratings} and {layout.movies}" for layout in LAYOUTS)
        raise InputError(f"dataset.path: {source} holds no MovieLens files; it needs {pairs}")
    if len(found) > 1 and found[0][1].parent != root:
        raise InputError(f"dataset.path: {source} holds several editions; name one of its folders")
    return found[0]


def read_movielens(source: Path) -> Reading:
    """The ratings alone; `with_pages` follows the filters."""
    layout, ratings, movies = find_files(source)
    genres = dict(_genres(movies))
    user, movie, time = _ratings(ratings, layout)
    movie_ids = np.unique(movie)
    if unlisted := set(movie_ids.tolist()) - set(genres):
        raise InputError(f"{ratings}: movie {min(unlisted)} is rated, but {movies.name} lacks it")

    order = in_order(user, [time])
    user_ids, lengths = np.unique(user, return_counts=True)
    contents = _contents({str(movie_id): genres[movie_id] for movie_id in movie_ids.tolist()})
    events = np.searchsorted(movie_ids, movie).astype(np.int32)[order]
    log = Log(contents, events, time[order], offsets_of(lengths), np.arange(len(user_ids)), 1)
    description = f"MovieLens ({len(events):,} ratings) with synthetic genre pages"
    return Reading(log, pa.array(user_ids).cast(pa.large_string()), description)


def with_pages(log: Log, grouped: bool) -> Log:
    """A page with its genres before each movie; if `grouped`, only where they change."""
    contents = log.contents
    n_movies = len(contents.item_ids)
    pages = contents.item_fields["genres"].rows[log.events]
    after_page = log.items >= 0
    if grouped:
        after_page &= ~follows_same(log, pages)
    bounds = offsets_of(1 + after_page.astype(np.int8))
    events = np.repeat(log.events, np.diff(bounds))
    events[bounds[:-1][after_page]] = n_movies + pages[after_page]
    times = np.repeat(log.times, np.diff(bounds))
    return replace(log, events=events, times=times, offsets=bounds[log.offsets])


def with_genres(log: Log, dataset: MovieLens) -> Log:
    """Sessions of movie ids, as training saw them. A page's id is the genres that it shows."""
    listed = {str(movie): genres for movie, genres in _genres(find_files(locate(dataset))[2])}
    ids = log.contents
    shown = [[genre for genre in page.split("|") if genre] for page in ids.page_ids]
    contents = _contents({movie: listed.get(movie, []) for movie in ids.item_ids}, shown)
    pages = places_in(contents.page_ids, ["|".join(sorted(set(genres))) for genres in shown])
    known = np.where(ids.item >= 0, ids.item, len(ids.item_ids) + pages[ids.page])
    log = replace(log, contents=contents, events=known[log.events])
    return with_pages(log, grouped=dataset.pages == "group")


def _contents(genres: Mapping[str, list[str]], shown: Sequence[list[str]] = ()) -> Contents:
    """All movies, then a page for each distinct set of their genres and of those `shown`."""
    field = Lists.of("tags", [*genres.values(), *shown, ()])
    n_movies, n_pages = len(genres), int(field.rows[:-1].max(initial=-1)) + 1
    item = np.r_[np.arange(n_movies), np.full(n_pages, -1)].astype(np.int32)
    page = np.r_[np.full(n_movies, -1), np.arange(n_pages)].astype(np.int32)
    return Contents(
        item,
        page,
        list(genres),
        ["|".join(field.row(row)) for row in range(n_pages)],
        {"genres": replace(field, rows=np.where(page >= 0, page, field.rows[-1]))},
        {"genres": for_contents(field, item)},
    )


def _ratings(file: Entry, layout: Layout) -> list[Ints]:
    types = {"userId": pa.int32(), "movieId": pa.int32(), "timestamp": pa.int64()}
    try:
        with file.open("rb") as stream:
            table = pyarrow.csv.read_csv(
                stream,
                # One thread, or an error would not know its row.
                pyarrow.csv.ReadOptions(column_names=layout.names, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=layout.separator),
                pyarrow.csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=[]
                ),
            )
    except pa.ArrowException as error:
        raise InputError(f"{file} is not as MovieLens publishes it: {error}") from error
    if not table.num_rows:
        raise InputError(f"{file} holds no ratings")
    return [column.to_numpy() for column in table.columns]


def _genres(file: Entry) -> Iterator[tuple[int, list[str]]]:
    # Ids and genres are ASCII and titles are not used, so one encoding serves all editions.
    with file.open("r", encoding="latin-1", newline="") as lines:
        rows: Iterator[list[str]]
        if file.name == "movies.csv":
            rows = csv.reader(lines)
        else:
            rows = (line.strip().split("|" if file.name == "u.item" else "::") for line in lines)
        for number, row in enumerate(rows, 1):
            if not any(row) or (number == 1 and file.name == "movies.csv"):
                continue
            if not row[0].isdecimal() or len(row) != (24 if file.name == "u.item" else 3):
                raise InputError(f"{file}, line {number}: not a movie as MovieLens publishes it")
            if file.name == "u.item":
                flags = zip(FLAGGED_GENRES, row[5:], strict=True)
                yield int(row[0]), [genre for genre, flag in flags if flag == "1"]
            else:
                yield int(row[0]), [genre for genre in row[2].split("|") if genre]
