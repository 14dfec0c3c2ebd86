"""RecTools' side of `training.py`: CSV of events, length and epochs in; epochs as JSON out."""

import json
import logging
import sys
import time

import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from rectools.models.nn.item_net import IdEmbeddingsItemNet

events, length, n_epochs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
epochs = []


class Stopwatch(Callback):
    def on_train_epoch_start(self, *_):
        self.targets, self.started = 0, time.process_time()

    def on_train_batch_start(self, _trainer, _module, batch, _index):
        self.targets += int((batch["y"] != 0).sum())

    def on_train_epoch_end(self, *_):
        epochs.append((self.targets, time.process_time() - self.started))


def trainer():
    return Trainer(
        accelerator="cpu",
        max_epochs=n_epochs,
        callbacks=[Stopwatch()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


logging.disable(logging.WARNING)
torch.set_num_threads(1)
frame = pd.read_csv(events).assign(weight=1)
frame["datetime"] = pd.to_datetime(frame.index, unit="s")
SASRecModel(
    n_blocks=2,
    n_heads=2,
    n_factors=64,
    dropout_rate=0.2,
    session_max_len=length,
    batch_size=64,
    loss="softmax",
    item_net_block_types=(IdEmbeddingsItemNet,),
    get_trainer_func=trainer,
).fit(Dataset.construct(frame))
print(json.dumps(epochs))
