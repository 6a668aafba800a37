"""A run's steps as doit tasks, for `ratchet` and for a user's dodo.py. The only importer of doit."""

import sys
from importlib.util import find_spec, module_from_spec


def leave_out_doits_command_line() -> None:
    """Has doit's modules load without its `__init__.py`, which takes a seventh of a short run's time.

    Only for a process that runs no code of the user's.
    """
    if spec := find_spec("doit"):
        sys.modules.setdefault("doit", module_from_spec(spec))
