# A simulated shop whose category pages and searches hint at what the visitor is after.
dataset:
  kind: demo
split: {kind: time, valid: 0.15, test: 0.25}
grid:
  model: [sasrec]
  representation: [cpid, pe:query]
  noise: [0, 0.5, 1]
seeds: [212, 6, 10, 404]
train: {epochs: 12, max_length: 20, batch_size: 128, lr: 1e-2}
models:
  sasrec: {dim: 64, inner: 64, layers: 1, dropout: 0.1}
