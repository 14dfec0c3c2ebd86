import subprocess
import sys
from pathlib import Path

import pytest

from sweeper import keys
from sweeper.grid import recipes
from sweeper.plan import KeyedCell
from sweeper.spec.reading import read_spec

SPEC = "dataset: {kind: demo}\ngrid: {model: [sasrec, gru4rec]}\nbaselines: [markov]\nseeds: [1]\n"
SASREC = {"sasrec items_only", "sasrec cpid"}
MODELS = SASREC | {"gru4rec items_only", "gru4rec cpid"}


def keys_of(folder, *changes, data="digest"):
    (folder / "spec.yaml").write_text(SPEC)
    found = recipes(read_spec(folder / "spec.yaml", changes))
    return {r.cell.name: KeyedCell.of(r, data).trial(r.seeds[0]).key for r in found}


@pytest.mark.parametrize(
    ("change", "touched"),
    [
        ("name=other", set()),
        ("seeds=[1, 2]", set()),
        ("grid.noise=[0, 0.5]", set()),
        ("models.sasrec.dim=64", set()),  # the default, spelt out
        ("models.sasrec.dim=32", SASREC),
        ("train.lr=0.5", MODELS),
        ("seeds=[2]", MODELS),
        ("evaluation.test_noise=[0.5]", {"sasrec cpid", "gru4rec cpid"}),
        ("evaluation.mask_seen=true", MODELS | {"markov items_only"}),
    ],
)
def test_a_change_touches_the_keys_of_the_trials_that_use_it(tmp_path, change, touched):
    before, after = keys_of(tmp_path), keys_of(tmp_path, change)
    assert len(set(before.values())) == 5
    assert {name for name in before if before[name] != after[name]} == touched


def test_other_data_changes_every_key(tmp_path):
    assert not set(keys_of(tmp_path).values()) & set(keys_of(tmp_path, data="other").values())


def test_keys_cover_all_of_the_library_that_a_trial_imports():
    program = """
import sys, sweeper.trial
for name, module in sys.modules.items():
    if name.startswith("nonitem_models."):
        print(module.__file__)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    left_out = {Path(path).stem for path in imported if Path(path) not in keys.TRAINING_CODE}
    # Baselines are their own trials' model code; the others compute nothing.
    assert left_out == {"baselines", "__init__", "plugins", "registry", "saving", "spelling"}
