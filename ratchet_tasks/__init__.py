"""The names that a `dodo.py` imports. They load on demand, so `ratchet` starts without doit."""

__version__ = "0.1.0"
__all__ = ["DOIT_CONFIG", "task_eval"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ratchet_tasks.graph import dodo

    return getattr(dodo, name)
