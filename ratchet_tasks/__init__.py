"""The names that a `dodo.py` imports. They load on demand, so `ratchet` starts without doit."""

import sys

__version__ = "0.2.0"
__all__ = ["DOIT_CONFIG", "task_eval"]

if sys.platform == "win32":
    # Any other module of the package would fail on an import of something that only Unix has.
    print(
        "ratchet: Windows is not supported, since ratchet needs bash and Unix processes. "
        "Run it in WSL, which `wsl --install` sets up.",
        file=sys.stderr,
    )
    raise SystemExit(2)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ratchet_tasks.system.garbage import collected_rarely

    with collected_rarely():
        from ratchet_tasks.graph import dodo

    return getattr(dodo, name)
