# OTTO's sessions (Kaggle, otto/recsys-dataset). They have no pages, so this compares models.
dataset:
  kind: events
  path: ../data/otto/train.jsonl
  sql: SELECT session, unnest(events, recursive := true) FROM log
  columns: {session: session, time: ts, item: aid}
split: {kind: last}
grid:
  model: [sasrec, gru4rec]
train: {max_length: 50}
