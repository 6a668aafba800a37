"""Stand-ins for Python's programs, which bring the import hook back when a command has dropped it.

A command does so by replacing PYTHONPATH, or by `python -I` or `-E`. Other commands get no stand-ins.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.tree import Tree

_MAY_DROP_THE_HOOK = rb"PYTHONPATH|(?i:python)[\d.)}]* +-[IE]"
_SCRIPT_ENDINGS = (b".sh", b".mk", b"akefile", b"ustfile", b"package.json")
_DEEPEST_SCRIPT = 2
_USUAL_PROGRAMS = ("python", "python3", "pytest", "behave", "coverage", "uv", "poetry", "pdm", "pipenv")
# -I means -E, -s and -P, and Python has -P from 3.11 on.
_WITHOUT_ISOLATION = """case $1 in -[IE]*)
  option=$1 PYTHONPATH=; shift
  [ -z "${option#-?}" ] || set -- "-${option#-?}" "$@"
  case $option in -I*) set -- -s "$@"; "$program" -P -S -c '' 2> /dev/null && set -- -P "$@";; esac
esac
"""
_WITH_THE_HOOK = """case :$PYTHONPATH: in
  *:"$hook":*) ;;
  *) PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$hook;;
esac
export PYTHONPATH
exec "$program" "$@"
"""


def may_drop_the_hook(command: bytes) -> bool:
    return re.search(_MAY_DROP_THE_HOOK, command) is not None


def has_script_that_may(trees: Iterable[Tree]) -> bool:
    return any(
        may_drop_the_hook(tree.read(node))
        for tree in trees
        for node in tree.having(*_SCRIPT_ENDINGS)
        if node.path.endswith(_SCRIPT_ENDINGS) and node.path.count(b"/") <= _DEEPEST_SCRIPT
        if node.is_file and node.size <= MIB and b"node_modules/" not in node.path
    )


def write_shims(folder: Path, hook: str, path: str) -> None:
    """For the usual programs on `path`, and for all those of its first virtual environment."""
    names = set(_USUAL_PROGRAMS)
    programs = Path(shutil.which("python3", path=path) or "").parent
    if (programs.parent / "pyvenv.cfg").exists():
        names.update(os.listdir(programs))
    folder.mkdir()
    for name in names:
        if (program := shutil.which(name, path=path)) and os.path.isabs(program):
            head = f"#!/bin/sh\nprogram={shlex.quote(program)} hook={shlex.quote(hook)}\n"
            isolation = _WITHOUT_ISOLATION if re.fullmatch(r"python[\d.]*", name) else ""
            (folder / name).write_bytes(os.fsencode(head + isolation + _WITH_THE_HOOK))
            (folder / name).chmod(0o755)
