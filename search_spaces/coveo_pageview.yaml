# Do page views help? Coveo-Pageview of Fischer et al., with their filters and their cuts.
# The data needs registration: https://www.coveo.com/en/ailabs/sigir-ecom-data-challenge
dataset:
  kind: coveo
  path: ../data/coveo  # the folder with browsing_train.csv and sku_to_content.csv
  variant: pageview
  min_item_count: 5
  min_page_count: 5
  min_session_items: 2
split: {kind: time, cuts: [1552138259348, 1553704815975]}
grid:
  model: [gru4rec, caser, narm, nextitnet, sasrec, bert4rec, core, lightsans]
  representation: [upid]
train: {max_length: 30}
