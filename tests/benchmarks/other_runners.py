"""Real Vitest, Jest and Go projects under their own runners, and under the spec that `ratchet init` writes.

They come from npm and from Debian. Go is the one that `.ci/tools` installs.
"""

import itertools
import json
import os
import shutil
import tarfile
from pathlib import Path

from rig import DOIT, RUN, row, seconds

GO = Path(__file__).resolve().parents[2] / ".tools/go/bin"
NPM_TEST = ("npm", "test")
# The release lacks its configuration.
ZOD_CONFIG = """\
export default {
  ssr: { resolve: { conditions: ["@zod/source"] } },
  test: { include: ["src/**/*.test.ts"] },
};
"""
ZOD_TOOLS = (
    *("vitest@4", "recheck", "esbuild", "ts-morph", "@web-std/file"),
    *("@standard-schema/spec", "@seriousme/openapi-schema-validator"),
)


def from_npm(project, release, tools, **keys):
    """The published package with its tests, and with `tools` in place of its own tools."""
    project.time("npm", "pack", "--pack-destination", project.temp, release)
    with tarfile.open(next(project.temp.glob("*.tgz"))) as archive:
        archive.extractall(project.temp, filter="data")
    shutil.move(project.temp / "package/src", project.root / "src")
    package = json.loads((project.temp / "package/package.json").read_text())
    project.write("package.json", package | {"devDependencies": {}} | keys)
    project.write(".gitignore", "node_modules/\n")
    project.time("npm", "install", "--save-dev", "--no-audit", "--no-fund", *tools)


def measure(project, label, plain, source, edit, rounds):
    """`edit` is added to the source with another number before each command."""
    shutil.rmtree(project.root / ".ratchet")
    project.time("ratchet", "init")
    project.commit()
    text, numbers = (project.root / source).read_text(), itertools.count()
    for argv in (plain, RUN):
        project.time(*argv)
    ours, doit, theirs = project.compare(
        RUN, DOIT, plain, rounds=rounds, before=lambda: project.write(source, text + edit % next(numbers))
    )
    reference = f"{seconds(theirs)} `{' '.join(plain)}`"
    row(
        label,
        seconds(ours),
        seconds(doit),
        reference,
        f"{ours - theirs:+.2f} s, {theirs / ours:.2f}x as fast",
    )


def zod(project):
    from_npm(project, "zod@4.6.7", ZOD_TOOLS, scripts={"test": "vitest run"})
    project.write("vitest.config.js", ZOD_CONFIG)
    measure(project, "zod 4.6.7", NPM_TEST, "src/v4/core/util.ts", "// %d\n", rounds=1)


def css_to_react_native(project):
    babel = {"presets": [["@babel/preset-env", {"targets": {"node": "current"}}]]}
    tools = ("jest@30", "@babel/preset-env@7")
    from_npm(project, "css-to-react-native@3.2.0", tools, scripts={"test": "jest"}, babel=babel)
    measure(project, "css-to-react-native 3.2.0", NPM_TEST, "src/index.js", "// %d\n", rounds=7)


def goldmark(project):
    project.env["PATH"] = f"{GO}{os.pathsep}{project.env['PATH']}"
    project.env["GOCACHE"] = str(project.temp / "go-cache")
    project.time("apt-get", "download", "golang-github-yuin-goldmark-dev", cwd=project.temp)
    project.time("dpkg-deb", "--extract", package := next(project.temp.glob("*.deb")), project.temp)
    source = project.temp / "usr/share/gocode/src/github.com/yuin/goldmark"
    shutil.copytree(source, project.root, dirs_exist_ok=True)
    # Today's `go vet` refuses this package.
    shutil.rmtree(project.root / "fuzz")
    # Go would see that a comment changes no program, and run no test.
    edit = "\nvar edited int\n\nfunc init() { edited = %d }\n"
    label = f"goldmark {package.name.split('_')[1]}"
    measure(project, label, ("go", "test", "./..."), "parser/parser.go", edit, rounds=5)


ALL = (zod, css_to_react_native, goldmark)
