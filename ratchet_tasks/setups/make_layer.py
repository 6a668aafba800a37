"""Run by the user's own Python: makes a venv that sees this Python's packages, and prints their folders.

It uses nothing of ratchet's, and no recent syntax.
"""

import glob
import os
import shlex
import shutil
import site
import sys
import sysconfig
import venv

# `uv pip install --system` would pass over every venv, and install into the user's own Python.
_WITHOUT_SYSTEM = """case " $* " in *" pip "*)
  for word; do shift; [ "$word" = --system ] || set -- "$@" "$word"; done
esac
"""


def make_layer(layer: str) -> "list[str]":
    venv.EnvBuilder(symlinks=True).create(layer)
    _write(os.path.join(layer, ".gitignore"), "*\n")
    known = [site.getusersitepackages(), *site.getsitepackages()]
    folders = [folder for folder in sys.path if folder in known]
    own = glob.glob(os.path.join(glob.escape(layer), "lib", "*", "site-packages"))[0]
    # Python reads .pth files in the order of their names, and what is installed here must come first.
    lines = ["import site; site.addsitedir(" + ascii(folder) + ")\n" for folder in folders]
    _write(os.path.join(own, "~outside.pth"), "".join(lines))
    _add_programs(os.path.join(layer, "bin"))
    return folders


def _add_programs(programs: str) -> None:
    """A program such as pip or pytest names its own Python, which would never see the new environment."""
    python = shlex.quote(os.path.join(programs, "python"))
    shims = os.path.dirname(shutil.which("python3") or "")
    commands = {}
    beside, users = os.path.dirname(sys.executable), os.path.join(site.getuserbase(), "bin")
    for folder in dict.fromkeys([beside, sysconfig.get_path("scripts"), users]):
        for script in glob.glob(os.path.join(glob.escape(folder), "*")):
            name = os.path.basename(script)
            if _is_ours(script) and os.path.dirname(shutil.which(name) or "") in (folder, shims):
                commands[name] = python + " " + shlex.quote(script)
    for name in ("pip", "pip3"):
        pip = shutil.which(name)
        if pip and name not in commands:
            commands[name] = shlex.quote(pip) + " --python " + python
    uv = shutil.which("uv")
    if uv:
        commands["uv"] = shlex.quote(uv)
    for name, command in commands.items():
        program = os.path.join(programs, name)
        if not os.path.lexists(program):
            start = "#!/bin/sh\n" + (_WITHOUT_SYSTEM if name == "uv" else "")
            _write(program, start + "exec " + command + ' "$@"\n')
            os.chmod(program, 0o755)


def _is_ours(script: str) -> bool:
    """Whether it is a script that starts this Python."""
    try:
        with open(script, "rb") as file:
            head = file.read(1024)
    except OSError:
        return False
    start = b"\n".join(head.split(b"\n")[:2])
    names = (os.path.join(os.path.dirname(sys.executable), "python"), "/env python", "/'python")
    return head.startswith(b"#!") and any(os.fsencode(name) in start for name in names)


def _write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))


if __name__ == "__main__":
    sys.stdout.buffer.write(b"".join(b"\0" + os.fsencode(folder) for folder in make_layer(sys.argv[1])))
