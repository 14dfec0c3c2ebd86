"""MLflow's UI on a store: one process, on loopback."""

import errno
import logging
import os
import socket
import warnings
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from sweeper import credentials
from sweeper.errors import InputError
from sweeper.store import embedded

HOST = "127.0.0.1"
DEFAULT_PORT = 5000

# MLflow keeps its view in the browser, and starts with no metric on show. This fills in what the
# user has not chosen yet: the pages for training, and each sweep's main columns.
FIRST_VISIT = """<script>{
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
const search = new XMLHttpRequest();
search.open("GET", "ajax-api/2.0/mlflow/experiments/search?max_results=1000", false);
search.send();
for (const { experiment_id, tags = [] } of JSON.parse(search.response).experiments ?? []) {
  const select = tags.find(tag => tag.key === "sweeper.select")?.value;
  if (!select) continue;
  const metrics = [`valid/${select}`, `test/${select}`, `test/${select}_sd`, "seeds"];
  const columns = metrics.map(metric => "metrics.`" + metric + "`");
  const key = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment_id}"]-ReactComponentState`;
  localStorage[key] ??= JSON.stringify({
    selectedColumns: columns,
    columnOrder: ["attributes.`Run Name`", ...columns],
    columnWidths: {
      "attributes.`Run Name`": 330,
      ...Object.fromEntries(columns.slice(0, 3).map(column => [column, 160])),
    },
  });
}
}</script>"""


def serve(
    out: Path, tracking_uri: str | None, port: int | None, announce: Callable[[str], None]
) -> None:
    """Serve until interrupted. `announce` gets the address once it can be opened.

    Without a `port` it takes the default, or a free one where that is in use.
    """
    if tracking_uri is None:
        embedded.require(out)
    with _listen(port) as listener:
        # `mlflow server` hands these to its workers. Going round it saves a process and its job
        # runners, and leaves nothing behind after a kill.
        uri = tracking_uri or embedded.uri(out)
        os.environ["_MLFLOW_SERVER_FILE_STORE"] = os.environ["_MLFLOW_SERVER_REGISTRY_STORE"] = uri
        os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = (out.resolve() / embedded.ARTIFACTS).as_uri()
        os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
        app = _application(uri)
        announce(f"http://{HOST}:{listener.getsockname()[1]}/#/experiments")
        # MLflow's start-up hooks look after its assistant's containers, which are none of ours.
        config = uvicorn.Config(app, lifespan="off", log_level="error", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _application(uri: str) -> FastAPI:
    with warnings.catch_warnings(action="ignore"):
        from mlflow.server.fastapi_app import app
        from mlflow.server.handlers import initialize_backend_stores

    # It logs an error for each artifact that it shows. Real errors reach the browser anyway.
    logging.getLogger("mlflow.server.handlers").setLevel(logging.CRITICAL)
    try:
        initialize_backend_stores(uri, uri)
    except Exception as error:  # MLflow's, SQLAlchemy's or the database driver's
        why = credentials.scrubbed(str(error), uri)
        raise InputError(f"MLflow cannot open the store: {why}") from None

    served: FastAPI = app
    served.middleware("http")(_tailor)
    return served


async def _tailor(request: Request, mlflow: Callable[[Request], Awaitable[Any]]) -> Any:
    # Unasked, the assistant probes this machine for language models. It can run commands, too.
    if request.url.path.startswith("/ajax-api/3.0/mlflow/assistant"):
        return Response(status_code=404)
    response = await mlflow(request)
    if request.url.path != "/" or response.status_code != 200:
        return response
    page = b"".join([part async for part in response.body_iterator])
    return HTMLResponse(page.replace(b"<head>", b"<head>" + FIRST_VISIT.encode(), 1))


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port}: {reason}; choose another --port") from None
