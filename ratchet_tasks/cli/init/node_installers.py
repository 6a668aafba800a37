"""How a JavaScript package gets its dependencies: from npm, pnpm or Yarn, alone or in a workspace."""

import re
from functools import cached_property

import yaml

from ratchet_tasks.cli.init.files import Files, Table, folder_of, join, strings, table, upwards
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
        listed = self._files.parsed(join(self.folder, "pnpm-workspace.yaml"), _parse_yaml).get("packages")
        own = self.settings.get("workspaces")
        globs = strings(listed or table(own).get("packages") or own)
        return self._files.present(
            self.folder, *(f"{g}/package.json" for g in globs if not g.startswith("!"))
        )

    def members(self) -> list[str]:
        return [folder_of(path) for glob in self.member_globs for path in self._files.below(glob)]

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

    def __init__(self, files: Files, folder: str) -> None:
        self._files = files
        above = (Package(files, home) for home in upwards(folder))
        self.top = next((package for package in above if folder in package.members()), Package(files, folder))
        self.members = {home: Package(files, home) for home in (self.top.folder, *self.top.members())}
        locks = [name for name in _LOCKS if join(self.top.folder, name) in files]
        self._declared = str(self.top.settings.get("packageManager", ""))
        known = [self._declared.partition("@")[0], *map(_LOCKS.get, locks)]
        known.append("pnpm" if join(self.top.folder, "pnpm-workspace.yaml") in files else "npm")
        self.manager = next(name for name in known if name and name in _LOCKS.values())
        self._lock = next(
            (join(self.top.folder, name) for name in locks if _LOCKS[name] == self.manager), None
        )

    @property
    def is_modern_yarn(self) -> bool:
        is_modern = "__metadata:" in self._files.text(self._lock or "") or re.match(
            r"yarn@(?!1\.)", self._declared
        )
        return self.manager == "yarn" and bool(is_modern)

    def install(self, package: Package) -> Install:
        if not any(member.dependencies for member in self.members.values()):
            return Install("with nothing to install", programs=["node"])
        home = self.top.folder
        source = self._lock or join(home, "package.json")
        install = Install(f"installed by {self.manager} from {source}", programs=[self.manager])
        install.inputs = [join(home, "package.json"), source, *self.top.member_globs]
        install.inputs += self._files.present(home, *_SETTINGS)
        for folder, member in self.members.items():
            specs = strings(member.dependencies)
            local = [spec.partition(":")[2] for spec in specs if spec.startswith(("file:", "portal:"))]
            install.inputs += [
                path
                for path in self._files.present(folder, *local)
                if path not in self.members and path != "."
            ]
            if scripts := member.install_scripts():
                install.setup += in_folder(
                    folder, [f"npm pkg delete {' '.join(f'scripts.{name}' for name in scripts)}"]
                )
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

    def to_build(self, users: list[Package]) -> list[Package]:
        """The members that these depend on and that must be built, in an order that works."""
        by_name = {member.settings.get("name"): member for member in self.members.values()}
        seen: set[str] = set()

        def visit(package: Package) -> list[Package]:
            order = []
            for name in package.dependencies:
                if name in by_name and name not in seen:
                    seen.add(name)
                    order += [*visit(by_name[name]), by_name[name]]
            return order

        return [member for user in users for member in visit(user) if member.needs_building()]


def _parse_yaml(text: str) -> object:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
