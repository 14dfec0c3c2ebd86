# Every way in which a page can enter a model, on the simulated shop. At noise 1 pages tell nothing,
# so no representation should beat its control there.
dataset:
  kind: demo
split: {kind: time, valid: 0.15, test: 0.25}
grid:
  model: [sasrec]
  representation:
    - upid
    - cpid
    - cpid:results.first
    - pe:results.frequent
    - pe:query
    - pe:category+query
    - first_item
  noise: [0, 1]
seeds: [212, 6, 10, 404]
train: {epochs: 6, max_length: 20, batch_size: 128, lr: 1e-2}
models:
  sasrec: {dim: 32, inner: 64, layers: 1, dropout: 0.1}
