"""Turning a recipe and its files into the tree that cases start from."""

import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import describe
from ratchet_tasks.system.files import is_within
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.cache import Hit, SetupCache
from ratchet_tasks.workspace.liveness import repository_of
from ratchet_tasks.workspace.pack import freeze, snapshot
from ratchet_tasks.workspace.recipe import Recipe
from ratchet_tasks.workspace.scan import Treatment, is_interpreter, scan
from ratchet_tasks.workspace.setup_key import SetupKey, setup_key
from ratchet_tasks.workspace.tree import Tree
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workshop import Workshop

_STARTS_NO_SERVER = frozenset(
    {"[", "bash", "cat", "chmod", "cp", "echo", "env", "grep", "ln", "mkdir", "mv", "printf", "rm", "sh"}
    | {"sed", "sleep", "test", "touch", "true"}
)


@dataclass
class Prepared:
    """The tree after setup. With `failure`, the setup failed and the tree is the one before it."""

    recipe: Recipe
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
        return fingerprint(self.recipe.command, self.source.checkout_digest)[:16]

    @cached_property
    def after_setup(self) -> int:
        """A time for included files that is later than anything the setup built."""
        return max(time.time_ns(), max(node.mtime for node in self.tree.nodes) + 10**6)


class Setups:
    def __init__(self, workshop: Workshop, *, fresh: bool) -> None:
        self._workshop = workshop
        self._fresh = fresh
        self._serving: set[str] = set()
        self._kept: list[tuple[str, frozenset[str], SetupRecord]] = []
        self.cache = SetupCache(workshop.cache, workshop.hashes)

    def reuse(self, recipe: Recipe, source: Tree) -> Prepared | None:
        """The cached tree, if it is up to date. Writes nothing but the time of its use."""
        found = self._look_up(recipe, *self._keyed(recipe, source)) if recipe.command else None
        return found if isinstance(found, Prepared) else None

    def prepare(self, recipe: Recipe, source: Tree, artifacts: Artifacts, because: str = "") -> Prepared:
        """With `because`, build even if the cache has an entry."""
        if not recipe.command:
            pack = self._workshop.scratch.new_file_path()
            return Prepared(recipe, source, snapshot(source, pack), pack=pack)
        source, key = self._keyed(recipe, source)
        with self.cache.building(recipe.slot, self._workshop.cancel.sleep):
            found = because or self._look_up(recipe, source, key)
            if isinstance(found, Prepared):
                return found
            started = time.monotonic()
            prepared = Prepared(recipe, source, source, key)
            prepared.record = record = SetupRecord(recipe.name, "built", found)
            self._build(prepared, key, record, artifacts)
            record.duration_ms = round((time.monotonic() - started) * 1000)
            return prepared

    def digest(self, prepared: Prepared) -> str:
        """Of the tree. A large file that is read in place is hashed only when this is asked."""
        if prepared.tree_digest is None:
            prepared.tree_digest = self._workshop.hashes.fill(prepared.tree, prepared.recipe.slot).digest
        return prepared.tree_digest

    def release(self, prepared: Prepared) -> None:
        if prepared.holder:
            prepared.holder.close()
        if prepared.site:
            prepared.site.discard()
        if prepared.pack:
            os.unlink(prepared.pack)

    def drop_those_served(self) -> None:
        """A setup that starts a server unless one is up leaves none only because another setup did."""
        for slot, programs, record in self._kept:
            if shared := sorted(programs & self._serving - _STARTS_NO_SERVER):
                self.cache.drop(slot)
                record.reason += (
                    f"; not kept, since another setup that names {shared[0]} left a process running"
                )

    def _keyed(self, recipe: Recipe, source: Tree) -> tuple[Tree, SetupKey]:
        shop = self._workshop
        source = shop.hashes.fill(source, recipe.slot)
        return source, setup_key(recipe.command or "", source, shop.env, shop.live_paths, shop.hashes)

    def _look_up(self, recipe: Recipe, source: Tree, key: SetupKey) -> Prepared | str:
        if key.live or not recipe.cacheable:
            return f"it runs every time: {key.live or 'setupCache is false'}"
        found = (
            "--fresh"
            if self._fresh
            else self.cache.find(recipe.slot, key, self._workshop.scratch.path_lengths)
        )
        if not isinstance(found, Hit):
            return found
        record = SetupRecord(recipe.name, "reused", "built on another machine" if found.foreign else "")
        return Prepared(recipe, source, found.tree, key, record, foreign=found.foreign, holder=found.holder)

    def _build(self, prepared: Prepared, key: SetupKey, record: SetupRecord, artifacts: Artifacts) -> None:
        shop, recipe = self._workshop, prepared.recipe
        before = snapshot(prepared.source, before_pack := shop.scratch.new_file_path())
        try:
            site = shop.copies.fresh(before)
        finally:
            os.unlink(before_pack)
        with shop.turn(alone=False):
            done = shop.runner.run(
                recipe.command or "", site.folder, shop.env, recipe.timeout_ms, linger=True
            )
        record.logs = artifacts.keep_logs(done.streams)
        if not done.ok:
            shop.blame_full_disk(done)
            site.discard()
            record.state, record.failure = "failed", site.relative(done.summary())
            return
        prepared.pack = pack = shop.scratch.new_file_path()
        prepared.tree, volatile = self._read_result(prepared, before, site, done, pack)
        # What a setup started, or installed elsewhere, may point at its site. That stays as it is.
        prepared.site = None if done.left_running else site
        if done.left_running:
            self._serving |= key.programs
        if volatile:
            record.reason = f"it runs every time: {volatile}"
            self.cache.drop(recipe.slot)
        elif not key.live and recipe.cacheable:
            self._kept.append((recipe.slot, key.programs, record))
            # Git's index notes inodes, so the site would be the one copy that git takes for untouched.
            if not any(node.path.endswith(b".git/index") for node in prepared.tree.nodes):
                prepared.site = None
                site.adopt(prepared.tree)
                shop.copies.give(site)
            try:
                self.cache.store(recipe.slot, key, prepared.tree, pack)
            except OSError as error:
                record.reason += f"; the cache can't keep it ({describe(error)})"

    def _read_result(
        self, prepared: Prepared, before: Tree, site: WorkingCopy, done: Finished, pack: bytes
    ) -> tuple[Tree, str | None]:
        """The set-up tree, and why it must not be kept, if so."""
        shop, root = self._workshop, os.fsencode(site.folder)
        project = os.fsencode(shop.live_paths[0])
        repository = bytes(repository_of(Path(shop.live_paths[0])))
        live_links = []

        def leaving(target: bytes) -> Treatment:
            if is_within(target, os.fsencode(shop.scratch.folder)):
                # What the setup put beside its tree goes with this run.
                return "content"
            if not is_within(target, repository) or is_interpreter(target):
                return "link"
            live_links.append(target)
            return "content"

        fixture = prepared.recipe.fixture
        alias = b"%b/.ratchet/evals/fixtures/%b" % (project, fixture.encode()) if fixture else None
        listed = scan(root, leaving, alias=alias, serving=done.left_running)
        tree, held = freeze(listed, pack, root=root, secrets=shop.secrets.variables, busy=done.left_running)
        holders = some(sorted({f"${shop.secrets.variables[secret]}" for secret in held}))
        reasons = {
            "it leaves a process running": done.left_running,
            "it links to a path in the live project": bool(live_links),
            "it changes nothing in its tree": _is_unchanged(before, prepared.source, tree),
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
