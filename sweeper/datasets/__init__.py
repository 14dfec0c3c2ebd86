"""From a spec's `dataset` and `split` to a prepared log."""
