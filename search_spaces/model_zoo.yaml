# Eight models with their defaults, on MovieLens-100K. A page with its genres precedes every movie.
name: model_zoo
dataset:
  kind: movielens
  version: 100k
  pages: prev
split: {kind: last}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [cpid, pe]
train: {max_length: 50}
