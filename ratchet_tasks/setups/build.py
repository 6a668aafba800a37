"""Turning a setup and its files into the tree that cases start from."""

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO, NamedTuple

import msgspec

from ratchet_tasks.setups.cache import NoEntry, SetupCache
from ratchet_tasks.setups.environment import lasting_variables
from ratchet_tasks.setups.key import SetupKey, setup_key, variable_digests
from ratchet_tasks.setups.python_layer import PythonLayer, made_by_the_setup
from ratchet_tasks.setups.secret_inputs import restore
from ratchet_tasks.setups.site import Site
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import describe
from ratchet_tasks.trees.pack import snapshot
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.redirect import Redirect, is_whole_project
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workspace import CopyWorkspace

_STARTS_NO_SERVER = frozenset(
    {"[", "bash", "cat", "chmod", "cp", "echo", "env", "grep", "ln", "mkdir", "mv", "printf", "rm", "sh"}
    | {"sed", "sleep", "test", "touch", "true"}
)


class SetupResult(msgspec.Struct, eq=False, dict=True):
    """The tree after setup. With `failure`, the setup failed and the tree is the one before it."""

    setup: SetupSpec
    source: Tree
    tree: Tree
    key: SetupKey | None = None
    record: SetupRecord | None = None
    foreign: bool = False
    may_be_kept: bool = True
    holder: BinaryIO | None = None
    pack: bytes | None = None
    site: WorkingCopy | None = None
    identity: "SetupIdentity | None" = None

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
    def newest_time(self) -> int | None:
        """Of the tree's files. Included files must be later, so that make rebuilds from them."""
        return max((node.mtime for node in self.tree.nodes if not node.is_folder), default=None)

    @cached_property
    def venvs(self) -> list[str] | None:
        return made_by_the_setup(self.source, self.tree) if self.setup.command else None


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
    """The setups of one run on one machine. It finds each one's tree in the cache, or builds it."""

    def __init__(self, host: Host, *, fresh: bool) -> None:
        self._host = host
        self._fresh = fresh
        self._serving: set[str] = set()
        self._kept: list[tuple[str, frozenset[str], SetupRecord]] = []
        self.cache = SetupCache(host.cache, host.hashes)

    def look_up(self, setup: SetupSpec, source: Tree) -> SetupResult | Miss:
        """The cached tree, if it is up to date. Writes nothing but the time of its use."""
        entries = self.cache.entry_names(setup.slot)
        key = self._key(setup, source)
        try:
            return self._from_cache(setup, key)
        except NoEntry as why:
            return Miss(key.source, str(why), key, entries)

    def prepare(self, setup: SetupSpec, miss: Miss, artifacts: Artifacts) -> SetupResult:
        """Build the tree, unless another run has stored one since the look-up."""
        if not setup.command:
            pack = self._host.scratch.new_file_path()
            return SetupResult(
                setup, miss.source, self._host.snapshots.take(miss.source, setup.name, pack), pack=pack
            )
        key = miss.key or self._key(setup, miss.source)
        with self.cache.building(setup.slot, self._host.cancel.sleep):
            if miss.key and self.cache.entry_names(setup.slot) != miss.entries:
                with suppress(NoEntry):
                    return self._from_cache(setup, key)
            started = time.monotonic()
            result = SetupResult(setup, key.source, key.source, key)
            result.record = record = SetupRecord(setup.name, "built", miss.reason)
            self._build(result, key, record, artifacts)
            record.duration_ms = round((time.monotonic() - started) * 1000)
            return result

    def identify(self, result: SetupResult) -> SetupIdentity:
        """A large file that is read in place is hashed only when this is asked."""
        host, key = self._host, result.key
        if result.identity is None:
            tree = host.hashes.fill(result.tree, result.setup.slot).digest
            variables = variable_digests(lasting_variables(host.env, host))
            # A rebuild after a new API key gives other bytes, such as times and paths, from the same inputs.
            is_keyed = key and not key.live and result.setup.cacheable
            result.identity = SetupIdentity(
                fingerprint(None if is_keyed else tree, key.named_digest if key else os.uname().sysname),
                fingerprint(tree, key and key.digest, variables),
            )
        return result.identity

    def release(self, result: SetupResult) -> None:
        if result.holder:
            result.holder.close()
        if result.site:
            result.site.close()
        if result.pack:
            os.unlink(result.pack)

    def drop_those_served(self) -> None:
        """Drop each entry whose setup may have found its server running, started by another setup.

        Run alone, it would start that server itself, which no cached tree can replace.
        """
        for slot, programs, record in self._kept:
            if shared := sorted(programs & self._serving - _STARTS_NO_SERVER):
                self.cache.drop(slot)
                record.reason += (
                    f"; not kept, since another setup that names {shared[0]} left a process running"
                )

    def _key(self, setup: SetupSpec, source: Tree) -> SetupKey:
        """Its `source` has the digests of the files."""
        source, env = self._host.hashes.fill(source, setup.slot), self._host.env
        if setup.setup_include:
            env = env | self._redirect(setup, source).paths(env, "<copy>")
        return setup_key(setup.command or "", source, env, self._host)

    def _redirect(self, setup: SetupSpec, source: Tree) -> Redirect:
        return Redirect(self._host, [source], whole=is_whole_project(setup.setup_include))

    def _from_cache(self, setup: SetupSpec, key: SetupKey) -> SetupResult:
        if key.live or not setup.cacheable:
            raise NoEntry(f"it runs every time: {key.live or 'setupCache is false'}")
        if self._fresh:
            raise NoEntry("--fresh")
        found = self.cache.find(setup.slot, key, self._host.scratch.path_lengths)
        record = SetupRecord(setup.name, "reused", "built on another machine" if found.foreign else "")
        tree = restore(found.tree, key.source)
        return SetupResult(setup, key.source, tree, key, record, foreign=found.foreign, holder=found.holder)

    def _build(self, result: SetupResult, key: SetupKey, record: SetupRecord, artifacts: Artifacts) -> None:
        host, setup = self._host, result.setup
        site = self._run(result, record, artifacts)
        if site is None:
            return
        result.pack = pack = host.scratch.new_file_path()
        result.tree, volatile = site.read(host, pack)
        # What a setup started, or installed elsewhere, may point at its site, so no case may change that.
        result.site = None if site.left_running else site.copy
        if site.left_running:
            self._serving |= key.programs
        if volatile:
            record.reason, result.may_be_kept = f"it runs every time: {volatile}", False
            self.cache.drop(setup.slot)
        elif not key.live and setup.cacheable:
            self._kept.append((setup.slot, key.programs, record))
            # Git's index holds inodes, so git would take the site for unchanged, and no other copy.
            if not any(node.path.endswith(b".git/index") for node in result.tree.nodes):
                result.site = None
                host.copies.adopt(site.copy, result.tree, setup.name)
            try:
                self.cache.store(setup.slot, key, result.tree, pack, site.layer.outside)
            except OSError as error:
                record.reason += f"; the cache can't keep it ({describe(error)})"

    def _run(self, result: SetupResult, record: SetupRecord, artifacts: Artifacts) -> Site | None:
        """None when the command failed, which `record` then says."""
        host, setup, command = self._host, result.setup, result.setup.command or ""
        before = snapshot(result.source, before_pack := host.scratch.new_file_path())
        try:
            copy = host.copies.fresh(before)
        finally:
            os.unlink(before_pack)
        has_includes = bool(setup.setup_include)
        workspace = CopyWorkspace(host, copy.folder, dict(host.env), setup.timeout_ms, copy, has_includes)
        layer = PythonLayer(workspace, command)
        if has_includes:
            redirect = self._redirect(setup, result.source)
            workspace.env |= redirect.variables(workspace.env, copy.folder)
            redirect.rewrite_dotenv_files(copy.folder)
        done = workspace.run(command, linger=True)
        record.logs = artifacts.keep_logs(done.streams)
        if not done.ok:
            record.state = "failed"
            record.failure = workspace.relative(workspace.with_hint(done.summary(), "setupInclude"))
            copy.close()
            return None
        done.require_programs()
        return Site(copy, layer, result.source, setup.fixture, done.left_running)
