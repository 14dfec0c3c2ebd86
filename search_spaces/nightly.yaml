# A benchmark for `sweeper nightly`: eight models, with and without pages, on the simulated shop.
dataset: {kind: demo}
split: {kind: time, valid: 0.15, test: 0.25}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [cpid]
train: {epochs: 20, max_length: 20, batch_size: 128}
