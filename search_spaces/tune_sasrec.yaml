# Tune SASRec with and without pages on the same budget, then compare the winners on fresh seeds.
dataset: {kind: movielens, version: 100k, pages: prev}
split: {kind: last}
grid:
  model: [sasrec]
  representation: [cpid]
train: {max_length: 50}
search:
  trials: 20
  space:
    train.lr: {low: 1e-4, high: 3e-2, log: true}
    models.sasrec.dropout: {low: 0, high: 0.5}
    models.sasrec.dim: [32, 64, 128]
    models.sasrec.layers: {low: 1, high: 3}
