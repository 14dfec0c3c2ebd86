# As model_zoo.yaml, but a page precedes only a movie whose genres differ from the last one's.
dataset: {kind: movielens, version: 100k, pages: group}
split: {kind: last}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [cpid, pe]
train: {max_length: 50}
