"""A trained model as files: JSON and safetensors, so that opening one runs no stored pickle."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.torch

from nonitem_models import plugins
from nonitem_models.model import Shape
from nonitem_models.predictor import Predictor
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.vocabulary import Candidates, Feature, Vocabulary

FORMAT_VERSION = 1
DESCRIPTION, WEIGHTS, PLUGIN = "model.json", "weights.safetensors", "plugin"


def to_files(predictor: Predictor) -> dict[str, bytes]:
    shape, vocabulary = predictor.shape, predictor.shape.vocabulary
    description = {
        "format": FORMAT_VERSION,
        "model": predictor.name,
        "settings": asdict(predictor.settings),
        "max_length": shape.max_length,
        "n_outputs": shape.n_outputs,
        "representation": asdict(vocabulary.representation),
        "items": vocabulary.candidates.ids,
        "item_counts": vocabulary.candidates.counts.tolist(),
        "pages": vocabulary.pages,
        "features": [asdict(feature) for feature in vocabulary.features],
    }
    # Copies, since safetensors refuses weights that share their memory.
    weights = {k: v.cpu().contiguous().clone() for k, v in predictor.model.state_dict().items()}
    files = {
        DESCRIPTION: json.dumps(description).encode(),
        WEIGHTS: safetensors.torch.save(weights),
    }
    if plugin := plugins.plugin_file(predictor.name):
        files[f"{PLUGIN}/{plugin.name}"] = plugin.read_bytes()
    return files


def from_folder(folder: Path, device: str = "cpu") -> Predictor:
    """Open what `to_files` gave. A user's own model brings its code, which is run."""
    saved = json.loads((folder / DESCRIPTION).read_bytes())
    if saved["format"] > FORMAT_VERSION:
        raise ValueError(f"{folder} was saved by a newer nonitem_models; upgrade it")
    vocabulary = Vocabulary(
        Representation(saved["representation"]["name"], tuple(saved["representation"]["fields"])),
        Candidates(saved["items"], np.array(saved["item_counts"])),
        [tuple(page) for page in saved["pages"]],
        [Feature(**feature) for feature in saved["features"]],
    )
    for plugin in (folder / PLUGIN).glob("*.py"):
        plugins.load(plugin)
    values = {k: tuple(v) if isinstance(v, list) else v for k, v in saved["settings"].items()}
    settings = registered()[saved["model"]].settings(**values)
    shape = Shape(vocabulary, saved["n_outputs"], saved["max_length"])
    predictor = Predictor(saved["model"], settings, shape, device)
    predictor.model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    return predictor
