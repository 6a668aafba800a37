"""The files outside its tree that a setup reads: those that it names, and the installers' settings."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, pairwise

from ratchet_tasks.setups.naming import Named, expand, words_of
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.text import plain
from ratchet_tasks.trees.hashes import Hashes

_MOST_FILES_OF_A_FOLDER = 5000
_NO_FILES = ("/dev/", "/proc/", "/sys/")
_REDIRECTION = re.compile(r"""(?:>[>|&]?|\btee(?: +-\S+)* )\s*(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>"'\\])*""")
_ARGUMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>`="'\\])+""")
_QUOTING = re.compile(r"""\\(.)|["']""")
_OPTION_OF_A_CACHE = re.compile(r"-.*(cache|store)|.*(CACHE|STORE)")
_INSTALLER_VARIABLE = re.compile(r"(PIP|UV|POETRY|NPM_CONFIG|YARN|BUNDLE)_(?!.*LOG)|GOENV$", re.IGNORECASE)
_SETTINGS = (
    *(
        "/etc/pip.conf",
        "/etc/xdg/pip/pip.conf",
        "~/.pip/pip.conf",
        "$VIRTUAL_ENV/pip.conf",
        "/etc/uv/uv.toml",
    ),
    *("~/.pydistutils.cfg", "~/.condarc", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "~/.npmrc"),
    *("~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml", "~/.cargo/config.toml", "$CARGO_HOME/config.toml"),
    *("~/.bundle/config", "~/.gemrc", "~/.m2/settings.xml", "~/.gradle/gradle.properties"),
    *(
        f"{folder}/{file}"
        for folder in ("~/.config", "$XDG_CONFIG_HOME", "~/Library/Application Support")
        for file in ("pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pdm/config.toml", "go/env")
    ),
    *("~/.config/pnpm/rc", "$XDG_CONFIG_HOME/pnpm/rc", "~/Library/Preferences/pnpm/rc"),
)


def settings_files(env: Mapping[str, str], hashes: Hashes) -> dict[str, str]:
    """The digest of each installer's settings file, by the name that a user knows it by."""
    places = {name: expand(name, env) for name in _SETTINGS}
    places |= {f"the file of ${name}": path for name, path in env.items() if _INSTALLER_VARIABLE.match(name)}
    return {name: found for name, path in places.items() if (found := _file_digest(path, hashes))}


def named_files(named: Named, env: Mapping[str, str], hashes: Hashes) -> dict[str, str]:
    """The digest of each file that the setup names by an absolute path, and of each folder that its
    command does. The target of a redirection or of `tee` is no input.
    """
    command, *scripts = (_REDIRECTION.sub(" ", text) for text in named.texts)
    found: dict[str, str | None] = {}
    for word in {word for text in (command, *scripts) for word in words_of(text)}:
        found[word] = _file_digest(expand(word, env), hashes)
    arguments = [_QUOTING.sub(r"\1", argument) for argument in _ARGUMENT.findall(command)]
    for before, argument in pairwise(["", *arguments]):
        path = re.sub(r"^(-\w|file://)", "", expand(argument, env))
        if path.startswith("/") and not _OPTION_OF_A_CACHE.match(before):
            found[argument] = _file_digest(path, hashes) or _folder_digest(path, env, hashes)
    return {plain(word): digest for word, digest in found.items() if digest}


def _file_digest(path: str, hashes: Hashes) -> str | None:
    with suppress(OSError, ValueError):
        if path.startswith("/") and not path.startswith(_NO_FILES) and os.path.isfile(path):
            return hashes.of_file(os.fsencode(path))
    return None


def _folder_digest(pattern: str, env: Mapping[str, str], hashes: Hashes) -> str | None:
    """Of a folder, or of what a glob matches. None for one too large, or too busy, to be meant as a whole."""
    above = os.path.normpath(pattern).rstrip("/") + "/"
    busy = (env.get("HOME", ""), env.get("TMPDIR", ""), "/tmp", *_NO_FILES)
    if any(f"{folder}/".startswith(above) for folder in busy) or above.startswith(_NO_FILES):
        return None
    files = sorted(islice(_files(pattern), _MOST_FILES_OF_A_FOLDER + 1))
    if len(files) > _MOST_FILES_OF_A_FOLDER or not (files := list(filter(os.path.isfile, files))):
        return None
    with suppress(OSError):
        return fingerprint(list(hashes.of_files(ascii(pattern), files).items()))
    return None


def _files(pattern: str) -> Iterator[bytes]:
    for match in map(os.fsencode, [pattern] if os.path.isdir(pattern) else glob.iglob(pattern)):
        below = (b"%b/%b" % (folder, name) for folder, _, names in os.walk(match) for name in names)
        yield from below if os.path.isdir(match) else [match]
