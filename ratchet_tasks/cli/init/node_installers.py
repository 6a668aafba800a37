"""How a JavaScript package gets its dependencies: from npm, pnpm or Yarn, alone or in a workspace."""

import re
from collections.abc import Iterator
from functools import cached_property

from ratchet_tasks.cli.init.files import Files, Table, folder_of, join, strings, table
from ratchet_tasks.cli.init.node_scripts import Scripts
from ratchet_tasks.cli.init.proposal import Install, in_folder

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SETTINGS = (
    *(".npmrc", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".yarnrc", ".yarnrc.yml", "patches"),
    *(".yarn/releases", ".yarn/plugins", ".yarn/patches"),
)
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_NOT_FOR_TESTS = re.compile(r"husky|git-?hooks|lefthook|hooksPath|only-allow|\b(?:build|check)\b")


class Package:
    """The package.json of one folder."""

    def __init__(self, files: Files, folder: str) -> None:
        self._files, self.folder = files, folder
        self.settings = files.json(join(folder, "package.json"))
        self.scripts = {
            name: text for name, text in table(self.settings, "scripts").items() if isinstance(text, str)
        }
        self.dependencies = table(self.settings, "dependencies") | table(self.settings, "devDependencies")

    @cached_property
    def member_globs(self) -> list[str]:
        """The package.json files of the workspace that it is the root of."""
        listed = self._files.yaml(join(self.folder, "pnpm-workspace.yaml")).get("packages")
        own = self.settings.get("workspaces")
        globs = strings(listed or table(own).get("packages") or own)
        return self._files.present(
            self.folder, *(f"{g}/package.json" for g in globs if not g.startswith("!"))
        )

    def members(self) -> list[str]:
        return [folder_of(path) for glob in self.member_globs for path in self._files.below(glob)]

    def local_dependencies(self) -> list[str]:
        specs = [spec.partition(":") for spec in strings(self.dependencies)]
        return self._files.present(
            self.folder, *(path for kind, _, path in specs if kind in ("file", "portal"))
        )

    def install_scripts(self) -> Table:
        """Those that need the sources, which a setup doesn't have."""
        return {
            name: self.scripts[name]
            for name in _ON_INSTALL
            if self.scripts.get(name, "patch-package") != "patch-package"
        }

    def needs_building(self) -> bool:
        """Whether what it exports is a file that git ignores."""
        exported = strings([self.settings.get("main"), self.settings.get("exports")])
        return (
            "build" in self.scripts
            and bool(exported)
            and not self._files.present(self.folder, *(e for e in exported if e != "./package.json"))
        )


class Workspace:
    """A package with those that are installed together with it. Often that is the one package."""

    def __init__(self, files: Files, top: Package, members: list[Package]) -> None:
        self._files, self.top = files, top
        self.members = {package.folder: package for package in (top, *members)}
        locks = {path: tool for name, tool in _LOCKS.items() if (path := join(top.folder, name)) in files}
        declared, _, version = str(top.settings.get("packageManager", "")).partition("@")
        usual = "pnpm" if join(top.folder, "pnpm-workspace.yaml") in files else "npm"
        self.manager = declared if declared in _LOCKS.values() else next(iter(locks.values()), usual)
        self._lock = next((path for path, tool in locks.items() if tool == self.manager), "")
        is_modern = version[:2] not in ("", "1.") or "__metadata:" in files.text(self._lock)
        self.is_modern_yarn = self.manager == "yarn" and is_modern

    def scripts(self, package: Package) -> Scripts:
        return Scripts(package.scripts, self.manager)

    def install(self, package: Package) -> Install:
        if not any(member.dependencies for member in self.members.values()):
            return Install("with nothing to install", programs=["node"])
        home = self.top.folder
        source = self._lock or join(home, "package.json")
        install = Install(f"installed by {self.manager} from {source}", programs=[self.manager])
        install.inputs = [join(home, "package.json"), source, *self.top.member_globs]
        install.inputs += self._files.present(home, *_SETTINGS)
        for folder, member in self.members.items():
            install.inputs += [
                path for path in member.local_dependencies() if path not in (".", *self.members)
            ]
            if scripts := member.install_scripts():
                keys = " ".join(f"scripts.{name}" for name in scripts)
                install.setup += in_folder(folder, [f"npm pkg delete {keys}"])
            if folder in (home, package.folder):
                generators = [script for script in scripts.values() if not _NOT_FOR_TESTS.search(script)]
                install.before_tests += in_folder(folder, generators, package.folder)
        if install.setup:
            install.setup.insert(0, "# The project's own install scripts would need its sources.")
        install.setup += in_folder(home, [self._command()])
        return install

    def _command(self) -> str:
        if self.manager == "npm":
            return f"npm {'ci' if self._lock else 'install'} --no-audit --no-fund"
        frozen = " --immutable" if self.is_modern_yarn else " --frozen-lockfile"
        return f"{self.manager} install{frozen if self._lock else ''}"

    def to_build(self, user: Package) -> list[Package]:
        """The members that it depends on and that must be built, in an order that works."""
        users = self.members.values() if user is self.top else [user]
        by_name = {member.settings.get("name"): member for member in self.members.values()}
        seen: set[str] = set()

        def visit(package: Package) -> list[Package]:
            order = []
            for name in package.dependencies:
                if name in by_name and name not in seen:
                    seen.add(name)
                    order += [*visit(by_name[name]), by_name[name]]
            return order

        return [member for each in users for member in visit(each) if member.needs_building()]


def workspaces(files: Files, packages: dict[str, Package]) -> Iterator[Workspace]:
    """Each package is in one. They must be given outermost first."""
    taken: set[str] = set()
    for folder, top in packages.items():
        if folder not in taken:
            members = [packages.get(home) or Package(files, home) for home in top.members() if home != folder]
            taken.update(member.folder for member in members)
            yield Workspace(files, top, members)
