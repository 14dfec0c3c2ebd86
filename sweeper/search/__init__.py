"""Hyperparameter search: the space, proposals from Optuna, and each cell's way through them."""
