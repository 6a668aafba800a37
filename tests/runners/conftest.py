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
