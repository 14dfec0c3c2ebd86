# Prev-SynDS and Group-SynDS of Fischer et al. in one table, on MovieLens-20M. A page with its genres
# precedes every movie (prev), or only a movie whose genres differ from the last one's (group).
# Both are judged on the same cases, against the same controls.
dataset:
  kind: movielens
  version: 20m
  min_item_count: 4
split: {kind: users, valid: 0.1, test: 0.1, seed: 0}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [cpid, pe]
  dataset.pages: [prev, group]
train: {max_length: 200}
