# SASRec and GRU4Rec on MovieLens-100K. A page precedes only a movie whose genres differ from the
# last one's.
dataset: {kind: movielens, version: 100k, pages: group}
split: {kind: last}
grid:
  model: [sasrec, gru4rec]
  representation: [cpid, pe]
train: {max_length: 50}
