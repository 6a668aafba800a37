"""Everything that a setup's result can depend on, as a key for the cache."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ratchet_tasks.setups.environment import SHELL_VARIABLES, lasting_variables
from ratchet_tasks.setups.liveness import Liveness
from ratchet_tasks.setups.naming import Named, expand
from ratchet_tasks.setups.outside import named_files, settings_files
from ratchet_tasks.system.digests import digest, fingerprint
from ratchet_tasks.system.text import plain
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.host import Host

_NAMES_PATH = re.compile(r"\$\{?PATH\b")


class SetupKey(NamedTuple):
    """What identifies a setup's result. `parts` are its inputs besides the command and the source tree.

    `named_digest` leaves out the variables that the setup doesn't name, and the installers' settings.
    `live` says how the setup reaches into the live project, if it does.
    """

    digest: str
    named_digest: str
    parts: dict[str, str]
    source: Tree
    live: str | None
    programs: frozenset[str]

    def outline(self) -> dict[str, str]:
        """A hash of each input: enough to tell which one changed, too short to confirm a guessed secret."""
        files = {node.path.decode(errors="replace") or ".": node.content for node in self.source.nodes}
        return {name: fingerprint(value)[:4] for name, value in (files | self.parts).items()}


def setup_key(command: str, source: Tree, env: Mapping[str, str], host: Host) -> SetupKey:
    # The lasting variables count whether the setup names them or not.
    lasting, hashes = lasting_variables(env, host), host.hashes
    named = Named(command, source)
    variables = {name: env[name] for name in named.variables - SHELL_VARIABLES if name in env}
    system = os.uname()
    parts = {"the platform": f"{system.sysname} {system.machine} {_release()}"}
    parts |= variable_digests({name: lasting.get(name, env[name]) for name in variables})
    programs, found_at = defaultdict(set), set()
    for word in named.words:
        with suppress(OSError):
            for name, program in _with_interpreter(word, env):
                found_at.add(program)
                programs[plain(os.path.basename(name))].add(
                    hashes.of_file(os.path.realpath(os.fsencode(program)))
                )
    parts |= {f"the program {name}": " ".join(sorted(found)) for name, found in programs.items()}
    words = {expand(word, env) for word in named.words if not _NAMES_PATH.search(word)}
    live = Liveness(host.live_paths).reason(named, words, variables, found_at)
    if not live:
        parts |= named_files(named, env, hashes)
    named_digest = fingerprint(command, source.digest, parts)
    parts |= variable_digests(lasting) | settings_files(env, hashes)
    return SetupKey(fingerprint(named_digest, parts), named_digest, parts, source, live, frozenset(programs))


def variable_digests(variables: Mapping[str, str]) -> dict[str, str]:
    return {f"${plain(name)}": digest(os.fsencode(value)) for name, value in variables.items()}


@cache
def _release() -> str:
    """The C library or the macOS version, which compiled packages are built against."""
    with suppress(ValueError, OSError):
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    return os.uname().release.partition(".")[0]


def _with_interpreter(word: str, env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """npm's own script is the same under every version of Node, so what its `#!` line names counts too."""
    if program := _program(word, env):
        yield word, program
        with open(program, "rb") as file:
            line = file.readline(512)
        for name in os.fsdecode(line[2:]).split() if line.startswith(b"#!") else ():
            if interpreter := _program(name, env):
                yield name, interpreter


def _program(word: str, env: Mapping[str, str]) -> str | None:
    word = expand(word, env)
    path = env.get("PATH", os.defpath)
    if word.startswith("/") or word in _names_on(path):
        found = shutil.which(word, path=path)
        return found if found and os.path.isfile(found) else None
    return None


@cache
def _names_on(path: str) -> frozenset[str]:
    names: set[str] = set()
    for folder in path.split(os.pathsep):
        with suppress(OSError):
            names.update(os.listdir(folder))
    return frozenset(names)
