"""RecBole's side of `quality.py`: its own loader and training loop. It can stop after each step."""

import logging
import time
from itertools import count
from pathlib import Path

import numpy as np
import torch
from peers import Side
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.interaction import Interaction
from recbole.data.utils import get_dataloader
from recbole.utils import get_model, get_trainer, init_seed
from torch.nn.utils.rnn import pad_sequence

MODELS = ("SASRec", "BERT4Rec", "GRU4Rec", "NARM", "Caser", "NextItNet", "CORE", "LightSANs")
BATCH = 256


def write_events():
    rows = (
        f"{user}\t{item}\t{place}\n"
        for user, items in job["train"]
        for place, item in enumerate(items)
    )
    Path("log").mkdir()
    header = "user_id:token\titem_id:token\ttimestamp:float\n"
    Path("log/log.inter").write_text(header + "".join(rows))


def cases(part):
    users = dataset.token2id("user_id", [str(user) for user, _ in job[part]])
    histories = [torch.tensor(item_ids[items[-job["length"] :]]) for _, items in job[part]]
    padded = pad_sequence([torch.zeros(job["length"], dtype=int), *histories], batch_first=True)
    lengths = [len(history) for history in histories]
    return Interaction({"user_id": users, "item_id_list": padded[1:], "item_length": lengths})


@torch.no_grad()
def scores(part):
    model.eval()
    asked = cases(part)
    found = [model.full_sort_predict(asked[at : at + BATCH]) for at in range(0, len(asked), BATCH)]
    model.train()
    return np.concatenate(found)[:, item_ids]


def timed(batches):
    started = time.process_time()
    for batch in batches:
        yield batch
        side.trained(len(batch), time.process_time() - started, scores)
        started = time.process_time()


side = Side()
job = side.job
logging.disable(logging.WARNING)
torch.set_num_threads(1)
write_events()
settings = {
    "data_path": ".",
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "eval_args": {"split": {"RS": [1, 0, 0]}, "order": "TO"},  # the file holds only training
    "MAX_ITEM_LIST_LENGTH": job["length"],
    "train_batch_size": BATCH,
    "train_neg_sample_args": None,  # as the models' default loss, CE, demands
    "use_gpu": False,
}
config = Config({name.lower(): name for name in MODELS}[job["model"]], "log", config_dict=settings)
init_seed(config["seed"], config["reproducibility"])
dataset = create_dataset(config).build()[0]
item_ids = dataset.token2id("item_id", [str(item) for item in range(job["n_items"])])
loader = get_dataloader(config, "train")(config, dataset, None, shuffle=True)
model = get_model(config["model"])(config, dataset)
trainer = get_trainer(config["MODEL_TYPE"], config["model"])(config, model)
for epoch in count():
    trainer._train_epoch(timed(loader), epoch)
