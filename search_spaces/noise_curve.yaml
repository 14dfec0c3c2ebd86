# How much noise the gains of SASRec and GRU4Rec survive, on MovieLens-100K.
dataset: {kind: movielens, version: 100k, pages: prev}
split: {kind: last}
grid:
  model: [sasrec, gru4rec]
  representation: [cpid]
  noise: [0, 0.25, 0.5, 0.75, 1]
train: {max_length: 50}
