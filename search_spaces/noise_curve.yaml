# How much noise SASRec's gain survives, on MovieLens-100K.
dataset: {kind: movielens, version: 100k, pages: prev}
split: {kind: last}
grid:
  model: [sasrec]
  representation: [cpid, pe]
  noise: [0, 0.5, 1]
seeds: [212, 6, 10]
train: {max_length: 50}
