# The noise study of Fischer et al. on MovieLens-20M, on five seeds. A page with its genres precedes
# every movie, and noise shuffles a growing share of those pages.
name: random_synds
dataset:
  kind: movielens
  version: 20m
  pages: prev
  min_item_count: 4
split: {kind: users, valid: 0.1, test: 0.1, seed: 0}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [cpid, pe]
  noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
seeds: [212, 6, 10, 404, 42]
train: {epochs: 100, max_length: 200, batch_size: 64, targets: items, loss: ce}
models:
  sasrec: {dim: 64, inner: 256, layers: 2, heads: 2, dropout: 0.2}
evaluation: {k: [1, 5, 10], select: ndcg_at_10, mask_seen: false}
baselines: [popularity, markov, page_popularity]
