# A template for your own log. Name its file and columns, delete what it lacks, and then:
#
#   sweeper inspect own_log.yaml   # what was read, signs of a leak, whether a sweep is worth it
#   sweeper run own_log.yaml
dataset:
  kind: events
  path: logs/*.csv  # relative to this file. CSV, TSV, Parquet or JSON Lines; a folder; gzip
  columns:
    session: session_id  # no sessions? Name the user alone, and set session_gap
    time: timestamp  # numbers or ISO 8601. [timestamp, step] breaks ties
    item: sku
    page: url  # filled on item rows too, it lets an item's own page view be dropped
    # user: visitor  # keeps a user's sessions together in a `users` split
  # session_gap: 30m
  # time_format: "%d.%m.%Y %H:%M:%S"

  # By default a row with an item is an item, and a row without one is a page.
  # item_events: {column: action, values: [view, add_to_cart]}
  # page_events: {column: action, values: [search, list]}

  fields:  # what pages carry
    category: {column: category_path, type: tags, separator: /}
    # query: {column: query_vector, type: vector}
    # words: {column: query, type: text}  # needs the text extra
    # results: {column: impressions, type: items, separator: "|"}

  # The items' tags, for HypTrails and for the fields results.first and results.frequent.
  # catalog: {path: products.csv, item: sku, tags: category_path, separator: /}
  # item_fields:  # more of what items carry, for kebert4rec
  #   brand: {column: brand, type: tags}

  # sql: SELECT * FROM log WHERE country = 'DE'
  # csv: {separator: ";", skip: 2, encoding: cp1252}
  min_item_count: 5
split: {kind: time, valid: 0.1, test: 0.1}  # or cuts: [2024-03-01, 2024-03-15]
grid:
  model: [sasrec, gru4rec]
  representation: [upid, cpid, pe]  # also pe:query, pe:category+words, first_item, ...
  noise: [0]  # [0, 0.25, 0.5, 0.75, 1] shows how much noise a gain survives
train: {max_length: 50}
