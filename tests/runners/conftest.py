import pytest
from runners.starting import Project


@pytest.fixture
def project(box):
    return Project(box)
