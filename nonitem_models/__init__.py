"""Sequential recommenders that read non-item pages: a PyTorch library, useful alone."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nonitem_models.recommender import Recommender

__all__ = ["Recommender"]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, so it waits until a model is wanted."""
    if name == "Recommender":
        from nonitem_models.recommender import Recommender

        return Recommender
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
