"""MLflow: sweeps as experiments, cells as parent runs, and trials as their children."""

from sweeper.store.sweeps import Store

__all__ = ["Store"]
