import os

import pytest
from runners.starting import Project
from support import TOOLS, require


@pytest.fixture
def project(box):
    return Project(box)


@pytest.fixture
def node_packages(box):
    packages = TOOLS / "runners/node_modules"
    require(packages.is_dir(), "the JavaScript runners")
    box.env["NODE_PATH"] = str(packages)
    box.env["PATH"] += f"{os.pathsep}{packages}/.bin"


@pytest.fixture
def go(box):
    require((TOOLS / "go/bin/go").exists(), "Go")
    box.env["PATH"] += f"{os.pathsep}{TOOLS}/go/bin"
    # Compiling the standard library anew would take most of each test's time.
    box.env |= {"GOCACHE": str(TOOLS / "go-cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}
