"""`sweeper ui` and `sweeper report`, on a store that was moved."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from report.simulated import Simulation

from sweeper.report.build import write_report

SWEEPER = [sys.executable, "-c", "from sweeper.cli import main; main()"]


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    original, copy = tmp_path_factory.mktemp("original"), tmp_path_factory.mktemp("a copy")
    write_report(Simulation("shop", baselines=[], items=30).fill(original), original)
    shutil.copytree(original, copy, dirs_exist_ok=True)
    shutil.rmtree(original)
    return copy


@pytest.fixture(scope="module")
def server(moved):
    command = [*SWEEPER, "ui", "--out", moved, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 130


def open_sweep(page, server):
    page.goto(f"{server.url}#/experiments")
    page.get_by_role("link", name="shop", exact=True).click()


def follow(page, link):
    """MLflow opens the links of a description in a new tab."""
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=link).click()
    return opened.value


def test_two_cells_can_be_compared(page, server):
    open_sweep(page, server)
    page.get_by_role("columnheader", name="test/ndcg_at_10_sd").first.wait_for()
    requests, page = page.requests, follow(page, "rank the cells")
    page.locator('.ag-row[row-index="0"]').get_by_role("link", name="sasrec cpid").wait_for()
    for index in (0, 1):
        page.locator(f'.ag-row[row-index="{index}"] input[type=checkbox]').first.check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_text("Comparing 2 Runs").wait_for()
    differing = page.locator("tr", has=page.locator("th", has_text="representation"))
    assert sorted(differing.locator("td").all_inner_texts()) == ["cpid", "items_only"]
    assert all(url.startswith((server.url, "blob:", "data:")) for url in requests)


def test_the_report_is_one_click_from_the_sweep(page, server):
    open_sweep(page, server)
    page = follow(page, "Open the report")
    assert page.frame_locator("iframe").locator("h1").inner_text() == "Pages help."
    if (status := Path(f"/proc/{server.pid}/status")).exists():
        assert int(re.search(r"VmHWM:\s+(\d+) kB", status.read_text())[1]) < 1_000_000


def test_a_moved_store_reports(moved):
    before = (moved / "shop/report/comparisons.csv").read_text()
    shutil.rmtree(moved / "shop/report")
    printed = subprocess.check_output([*SWEEPER, "report", "shop", "--out", moved], text=True)
    assert (moved / "shop/report/comparisons.csv").read_text() == before
    assert "t-SNE" not in printed  # its maps were cached
    assert "could not" not in printed


def test_bad_input_is_told_in_plain_words(moved, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, cause in (
            (["--out", tmp_path / "nothing"], "holds no sweeps"),
            (["--out", moved, "--port", port], "already in use; choose another --port"),
        ):
            done = subprocess.run([*SWEEPER, "ui", *arguments], capture_output=True, text=True)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1)
            assert cause in done.stderr
    assert not (tmp_path / "nothing").exists()
