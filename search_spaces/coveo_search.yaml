# Do searches help, and by which of their parts? Coveo-Search of Fischer et al.
# The data needs registration: https://www.coveo.com/en/ailabs/sigir-ecom-data-challenge
dataset:
  kind: coveo
  path: ../data/coveo  # the folder with browsing_train.csv, search_train.csv and sku_to_content.csv
  variant: search
  min_item_count: 5
  min_session_items: 2
split: {kind: time, cuts: [1552138259348, 1553704815975]}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation:
    - cpid:results.frequent
    - pe:results.frequent
    - cpid:results.first
    - pe:results.first
    - first_item
    - pe:query
train: {max_length: 30}
