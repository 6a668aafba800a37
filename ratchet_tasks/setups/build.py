"""Turning a setup and its files into the tree that cases start from."""

import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ratchet_tasks.setups.cache import Hit, SetupCache
from ratchet_tasks.setups.key import SetupKey, setup_key
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import describe
from ratchet_tasks.system.files import is_within
from ratchet_tasks.system.git import repository_of
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import some
from ratchet_tasks.trees.pack import freeze, snapshot
from ratchet_tasks.trees.scan import Treatment, is_interpreter, scan
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workspace import CopyWorkspace

_STARTS_NO_SERVER = frozenset(
    {"[", "bash", "cat", "chmod", "cp", "echo", "env", "grep", "ln", "mkdir", "mv", "printf", "rm", "sh"}
    | {"sed", "sleep", "test", "touch", "true"}
)


@dataclass
class SetupResult:
    """The tree after setup. With `failure`, the setup failed and the tree is the one before it."""

    setup: SetupSpec
    source: Tree
    tree: Tree
    key: SetupKey | None = None
    record: SetupRecord | None = None
    foreign: bool = False
    holder: BinaryIO | None = None
    pack: bytes | None = None
    site: WorkingCopy | None = None
    tree_digest: str | None = None

    @property
    def failure(self) -> str | None:
        return self.record.failure if self.record else None

    @cached_property
    def setup_hash(self) -> str | None:
        """The same on every machine for the same command on the same files, if these are all it reads."""
        if self.key is None or self.key.live:
            return None
        return fingerprint(self.setup.command, self.source.checkout_digest)[:16]

    @cached_property
    def after_setup(self) -> int:
        """A time for included files that is later than anything the setup built."""
        return max(time.time_ns(), max(node.mtime for node in self.tree.nodes) + 10**6)


class Miss(NamedTuple):
    """A setup that the cache can't serve, and why. `entries` are those that its slot had then."""

    source: Tree
    reason: str
    key: SetupKey | None = None
    entries: list[str] = []


class SetupIdentity(NamedTuple):
    """The fingerprints of a setup that must be the same for a vote, and for a hermetic pass, to be reused."""

    for_votes: str
    for_passes: str


class Setups:
    def __init__(self, host: Host, *, fresh: bool) -> None:
        self._host = host
        self._fresh = fresh
        self._serving: set[str] = set()
        self._kept: list[tuple[str, frozenset[str], SetupRecord]] = []
        self.cache = SetupCache(host.cache, host.hashes)

    def look_up(self, setup: SetupSpec, source: Tree) -> SetupResult | Miss:
        """The cached tree, if it is up to date. Writes nothing but the time of its use."""
        entries = self.cache.entry_names(setup.slot)
        source, key = self._keyed(setup, source)
        found = self._look_up(setup, source, key)
        return found if isinstance(found, SetupResult) else Miss(source, found, key, entries)

    def prepare(self, setup: SetupSpec, miss: Miss, artifacts: Artifacts) -> SetupResult:
        """Build the tree, unless another run has stored one since the look-up."""
        if not setup.command:
            pack = self._host.scratch.new_file_path()
            return SetupResult(setup, miss.source, snapshot(miss.source, pack), pack=pack)
        source, key = (miss.source, miss.key) if miss.key else self._keyed(setup, miss.source)
        with self.cache.building(setup.slot, self._host.cancel.sleep):
            if miss.key and self.cache.entry_names(setup.slot) != miss.entries:
                found = self._look_up(setup, source, key)
                if isinstance(found, SetupResult):
                    return found
            started = time.monotonic()
            result = SetupResult(setup, source, source, key)
            result.record = record = SetupRecord(setup.name, "built", miss.reason)
            self._build(result, key, record, artifacts)
            record.duration_ms = round((time.monotonic() - started) * 1000)
            return result

    def identify(self, result: SetupResult) -> SetupIdentity:
        """A large file that is read in place is hashed only when this is asked."""
        if result.tree_digest is None:
            result.tree_digest = self._host.hashes.fill(result.tree, result.setup.slot).digest
        inputs = fingerprint(result.tree_digest, result.key.digest if result.key else os.uname().sysname)
        return SetupIdentity(inputs, inputs)

    def release(self, result: SetupResult) -> None:
        if result.holder:
            result.holder.close()
        if result.site:
            result.site.discard()
        if result.pack:
            os.unlink(result.pack)

    def drop_those_served(self) -> None:
        """A setup that starts a server unless one is up leaves none only because another setup did."""
        for slot, programs, record in self._kept:
            if shared := sorted(programs & self._serving - _STARTS_NO_SERVER):
                self.cache.drop(slot)
                record.reason += (
                    f"; not kept, since another setup that names {shared[0]} left a process running"
                )

    def _keyed(self, setup: SetupSpec, source: Tree) -> tuple[Tree, SetupKey]:
        host = self._host
        source = host.hashes.fill(source, setup.slot)
        return source, setup_key(setup.command or "", source, host.env, host.live_paths, host.hashes)

    def _look_up(self, setup: SetupSpec, source: Tree, key: SetupKey) -> SetupResult | str:
        if key.live or not setup.cacheable:
            return f"it runs every time: {key.live or 'setupCache is false'}"
        found = (
            "--fresh" if self._fresh else self.cache.find(setup.slot, key, self._host.scratch.path_lengths)
        )
        if not isinstance(found, Hit):
            return found
        record = SetupRecord(setup.name, "reused", "built on another machine" if found.foreign else "")
        return SetupResult(setup, source, found.tree, key, record, foreign=found.foreign, holder=found.holder)

    def _build(self, result: SetupResult, key: SetupKey, record: SetupRecord, artifacts: Artifacts) -> None:
        host, setup = self._host, result.setup
        before = snapshot(result.source, before_pack := host.scratch.new_file_path())
        try:
            site = host.copies.fresh(before)
        finally:
            os.unlink(before_pack)
        workspace = CopyWorkspace(host, site.folder, dict(host.env), setup.timeout_ms, site)
        done = workspace.run(setup.command or "", linger=True)
        record.logs = artifacts.keep_logs(done.streams)
        if not done.ok:
            site.discard()
            record.state, record.failure = "failed", workspace.relative(done.summary())
            return
        result.pack = pack = host.scratch.new_file_path()
        result.tree, volatile = self._read_result(result, before, site, done, pack)
        # What a setup started, or installed elsewhere, may point at its site. That stays as it is.
        result.site = None if done.left_running else site
        if done.left_running:
            self._serving |= key.programs
        if volatile:
            record.reason = f"it runs every time: {volatile}"
            self.cache.drop(setup.slot)
        elif not key.live and setup.cacheable:
            self._kept.append((setup.slot, key.programs, record))
            # Git's index notes inodes, so the site would be the one copy that git takes for untouched.
            if not any(node.path.endswith(b".git/index") for node in result.tree.nodes):
                result.site = None
                site.adopt(result.tree)
                host.copies.give(site)
            try:
                self.cache.store(setup.slot, key, result.tree, pack)
            except OSError as error:
                record.reason += f"; the cache can't keep it ({describe(error)})"

    def _read_result(
        self, result: SetupResult, before: Tree, site: WorkingCopy, done: Finished, pack: bytes
    ) -> tuple[Tree, str | None]:
        """The set-up tree, and why it must not be kept, if so."""
        host, root = self._host, os.fsencode(site.folder)
        project = os.fsencode(host.live_paths[0])
        repository = bytes(repository_of(Path(host.live_paths[0])))
        live_links = []

        def leaving(target: bytes) -> Treatment:
            if is_within(target, os.fsencode(host.scratch.folder)):
                # What the setup put beside its tree goes with this run.
                return "content"
            if not is_within(target, repository) or is_interpreter(target):
                return "link"
            live_links.append(target)
            return "content"

        fixture = result.setup.fixture
        alias = b"%b/.ratchet/evals/fixtures/%b" % (project, fixture.encode()) if fixture else None
        listed = scan(root, leaving, alias=alias, serving=done.left_running)
        tree, held = freeze(listed, pack, root=root, secrets=host.secrets.variables, busy=done.left_running)
        holders = some(sorted({f"${host.secrets.variables[secret]}" for secret in held}))
        reasons = {
            "it leaves a process running": done.left_running,
            "it links to a path in the live project": bool(live_links),
            "it changes nothing in its tree": _is_unchanged(before, result.source, tree),
            f"its tree holds a secret from {holders}": bool(held),
        }
        return tree, next((reason for reason, holds in reasons.items() if holds), None)


def _is_unchanged(before: Tree, source: Tree, after: Tree) -> bool:
    """A file that spells the fixture's path was rewritten for the site, so its time has to tell."""
    if len(source.nodes) != len(after.nodes):
        return False
    return all(
        old.path == new.path and (old.mtime == new.mtime if laid.root_at else old.content == new.content)
        for laid, old, new in zip(before.nodes, source.nodes, after.nodes, strict=True)
    )
