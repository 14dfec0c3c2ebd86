"""The manual's specs are accepted, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sweeper.commands.run import checked
from sweeper.datasets.settings import Events, RecBole

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODELS = ["gru4rec", "caser", "narm", "nextitnet", "sasrec", "bert4rec", "core", "lightsans"]
COLUMNS = {"session": "session", "time": "time", "item": "sku", "page": "url"}
SPECS = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("block", SPECS)
def test_a_spec_or_a_part_of_one_is_accepted(block, tmp_path):
    given = YAML(typ="safe").load(block)
    if given.keys() <= Events.model_fields.keys():
        given = {"dataset": {"kind": "events", "path": "log.csv", "columns": COLUMNS} | given}
    elif given.keys() <= RecBole.model_fields.keys():
        given = {"dataset": {"kind": "recbole", "path": "log"} | given}
    grid = {"model": MODELS} | given.get("grid", {})
    YAML().dump({"dataset": {"kind": "demo"}} | given | {"grid": grid}, tmp_path / "spec.yaml")
    shutil.copy(ROOT / "examples/recent_mean.py", tmp_path)
    assert checked(tmp_path / "spec.yaml", [])[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
