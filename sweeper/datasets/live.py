"""Sessions in progress, read as the dataset that a model was trained on was read."""

from dataclasses import replace
from pathlib import Path

from nonitem_models.log import Contents
from nonitem_models.vocabulary import places_in
from sweeper.datasets import coveo, demo, events, movielens, recbole
from sweeper.datasets.delimited import SEPARATORS
from sweeper.datasets.files import expand, named_format
from sweeper.datasets.listed import for_contents
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Columns, Coveo, Csv, Dataset, Demo, Events, MovieLens, RecBole
from sweeper.datasets.tables import Wanted, read_table

_DEMO = Columns(session="session", time=("time",), item="item", page="page")
_MOVIELENS = Columns(user="userId", time=("timestamp",), item="movieId", page="genres")


def read_live(dataset: Dataset, path: Path, with_catalog: bool) -> Reading:
    """`with_catalog` says whether the model reads anything that a catalogue may give."""
    files = expand(path, "--events")
    match dataset:
        case Events():
            # A title above the header, or a common separator, belonged to the training files.
            separator = dataset.csv.separator
            csv = Csv(
                separator=None if separator in [*SEPARATORS] else separator,
                encoding=dataset.csv.encoding,
            )
            changes = {"path": path, "csv": csv, "format": named_format(files[0]) or dataset.format}
            unused: dict[str, object] = {} if with_catalog else {"catalog": None, "item_fields": {}}
            return events.read_events(dataset.model_copy(update=changes | unused), live=True)
        case RecBole():
            unused = {} if with_catalog else {"tags": None, "item_fields": {}}
            return recbole.read_recbole(dataset.model_copy(update=unused), live=files)
        case Coveo():
            browsing = read_table(files, Wanted(coveo.BROWSING, times=[coveo.TIME]))
            return coveo.as_coveo_log(dataset, browsing, None, live=True)
        case Demo():
            reading = _read_ids(files, _DEMO)
            contents = _described(reading.log.contents, demo.contents(dataset))
            return replace(reading, log=replace(reading.log, contents=contents))
        case MovieLens():
            reading = _read_ids(files, _MOVIELENS)
            return replace(reading, log=movielens.with_genres(reading.log, dataset))


def _read_ids(files: list[Path], columns: Columns) -> Reading:
    """For the built-in datasets, whose ids tell all the rest. A file need not have pages."""
    dataset = Events(kind="events", path=files[0], columns=columns)
    needed = [name for name in (columns.session, columns.user, *columns.time, columns.item) if name]
    wanted = Wanted(needed, [str(columns.page)], columns.time, omissible=[columns.item])
    return events.as_log(read_table(files, wanted), dataset, None, "", live=True)


def _described(ids: Contents, shop: Contents) -> Contents:
    """`ids` with what the simulated shop's items and pages carry; nothing for other ids."""
    # The shop lists its items first. Its first content is no page, and its last no item.
    pages = places_in(shop.page_ids, ids.page_ids)[ids.page]
    pages = (len(shop.item_ids) + pages) * (pages >= 0) * (ids.item < 0)
    items = places_in(shop.item_ids, ids.item_ids)[ids.item]
    return replace(
        ids,
        fields={name: for_contents(field, pages) for name, field in shop.fields.items()},
        item_fields={name: for_contents(field, items) for name, field in shop.item_fields.items()},
    )
