"""RecTools' side of `training.py` and `quality.py`. It can stop after each epoch."""

import logging
import time
from functools import cache

import numpy as np
import pandas as pd
import torch
from peers import Side
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import BERT4RecModel, SASRecModel
from rectools.models.nn.item_net import IdEmbeddingsItemNet

UNKNOWN = -1e9  # the score of a candidate that RecTools has dropped


class Stopwatch(Callback):
    def on_train_epoch_start(self, *_):
        self.targets, self.started = 0, time.process_time()

    def on_train_batch_start(self, _trainer, _module, batch, _index):
        self.targets += int((batch["y"] != 0).sum())

    def on_train_epoch_end(self, *_):
        side.trained(self.targets, time.process_time() - self.started, scores)


def trainer():
    return Trainer(
        accelerator="cpu",
        max_epochs=-1,
        callbacks=[Stopwatch()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


def dataset(histories):
    """Each history is a user of its own."""
    events = [(user, item) for user, items in enumerate(histories) for item in items]
    frame = pd.DataFrame(events, columns=["user_id", "item_id"]).assign(weight=1)
    return Dataset.construct(frame.assign(datetime=pd.to_datetime(frame.index, unit="s")))


def windows(items):
    """From the end back, as long as RecTools keeps them, and overlapping by one event."""
    size = job["length"] + model.data_preparator.train_session_max_len_addition
    return [items[max(stop - size, 0) : stop] for stop in range(len(items), 1, 1 - size)]


@cache
def cases(part):
    histories, preparator = [items for _, items in job[part]], model.data_preparator
    known = preparator.transform_dataset_u2i(dataset(histories), np.arange(len(histories)))
    loader = preparator.get_dataloader_recommend(known, model.recommend_batch_size)
    return known.user_id_map.external_ids, list(loader)


def scores(part):
    """What `recommend` ranks by. That method itself refuses to run until `fit` has returned."""
    (rows, batches), preparator = cases(part), model.data_preparator
    users, items = model.lightning_model._get_user_item_embeddings(batches, "cpu")
    model.lightning_model.train()
    found = np.full((len(job[part]), job["n_items"]), UNKNOWN, np.float32)
    columns = preparator.get_known_item_ids().astype(int)
    found[np.ix_(rows, columns)] = (users @ items[preparator.n_item_extra_tokens :].T).numpy()
    return found


side = Side()
job = side.job
logging.disable(logging.WARNING)
torch.set_num_threads(1)
seed_everything(0)
model = {"sasrec": SASRecModel, "bert4rec": BERT4RecModel}[job["model"]](
    n_blocks=2,
    n_heads=2,
    n_factors=64,
    dropout_rate=0.2,
    session_max_len=job["length"],
    batch_size=64,
    loss="softmax",
    item_net_block_types=(IdEmbeddingsItemNet,),
    get_trainer_func=trainer,
)
train = [items for _, items in job["train"]]
model.fit(dataset(train if job["uncut"] else [cut for items in train for cut in windows(items)]))
