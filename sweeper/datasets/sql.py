"""The spec's `sql`, run over the log and the other tables, and over nothing else."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

import duckdb

from sweeper.datasets.engine import connect, quoted
from sweeper.datasets.tables import Table, Wanted, selected
from sweeper.errors import InputError

SOURCE = "the result of dataset.sql"
_REORDERS = re.compile(
    r'"class":"(SUBQUERY|WINDOW)"|"type":"(JOIN|DISTINCT_MODIFIER|SET_OPERATION_NODE)"'
    r'|"group_expressions":\[\{|"aggregate_handling":"FORCE_AGGREGATES"'
)
_UNORDERED = (
    "dataset.sql may not keep the order of the file, and some events of a session share their "
    "time. End the query with ORDER BY, or give columns.time a second column that breaks ties."
)


def reshape(query: str, tables: Mapping[str, Table], wanted: Wanted) -> Table:
    try:
        with connect() as database:
            statements = database.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError("dataset.sql must be one SELECT")
            for name, table in tables.items():
                # Copied, because only a real table has `rowid`, the order of the file.
                database.from_arrow(table.data).create(quoted(name))
            # A file that the query read by itself could change unseen by the cache. With one
            # thread, an order that the query leaves open is at least the same on every run.
            database.execute("SET enable_external_access = false; SET threads = 1")
            result, ordered = _in_file_order(database, query)
            data = selected(result.to_arrow_table(), wanted.find(result.columns, SOURCE))
    except duckdb.PermissionException as error:
        raise InputError("dataset.sql reads a file itself; name it in dataset.tables") from error
    except duckdb.Error as error:
        raise InputError(f"dataset.sql: {error}") from error
    if not data.num_rows:
        raise InputError(f"dataset.sql leaves none of the log's {len(tables['log']):,} rows")
    warning = None if ordered else _UNORDERED
    return Table(data, SOURCE, lambda row: f"row {row + 1} of {SOURCE}", warning_on_ties=warning)


def _in_file_order(
    database: duckdb.DuckDBPyConnection, query: str
) -> tuple[duckdb.DuckDBPyRelation, bool]:
    """The query, sorted as the file was if it loses that order; and whether its order is known."""
    result = database.sql(query)
    [(tree,)] = database.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    node = json.loads(tree)["statements"][0]["node"]
    if not _REORDERS.search(tree) or any(m["type"] == "ORDER_MODIFIER" for m in node["modifiers"]):
        return result, True
    # Rows that come out of one row of the file share its number, so sorting would mix them.
    if '"function_name":"unnest"' not in tree:
        sources = [node.get("from_table", {})]
        for source in sources:
            sources += [source[side] for side in ("left", "right") if side in source]
            if source.get("table_name", "").lower() == "log":
                row = f"{quoted(source['alias'] or 'log')}.rowid"
                with suppress(duckdb.BinderException, duckdb.ParserException):  # as with GROUP BY
                    return database.sql(f"{query.strip().rstrip(';')}\nORDER BY {row}"), True
    return result, False
