# The Coveo data challenge after Fischer, Zoller and Hotho: all events against product events alone,
# which is what the controls read. KeBERT4Rec also reads category, action and price bucket.
# The data needs registration: https://www.coveo.com/en/ailabs/sigir-ecom-data-challenge
#
#   sweeper run search_spaces/coveo_challenge.yaml
#   sweeper export coveo_challenge --to model
#   sweeper recommend model --events rec_test_phase_1.json > submission.json
dataset:
  kind: coveo
  path: ../data/coveo  # the folder with browsing_train.csv, search_train.csv and sku_to_content.csv
  variant: full
  min_item_count: 2
  min_page_count: 2
  repeats: keep  # a product's next event is often on the same product
split: {kind: users, valid: 0.1, test: 0.1, seed: 0}
grid:
  model: [bert4rec, kebert4rec]
  representation: [upid]
train: {max_length: 50}
evaluation: {k: [1, 20], select: mrr_at_20}
