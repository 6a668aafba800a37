import pytest
from base.projects import SHOPS
from runners.conftest import node_packages  # noqa: F401

_TOOLS = {"go": "go", "jest": "node_packages", "vitest": "node_packages", "cucumber-js": "node_packages"}


@pytest.fixture
def shop_of(box, request):
    """Commits a runner's shop on `main`, with that runner on PATH."""

    def create(runner):
        if runner in _TOOLS:
            request.getfixturevalue(_TOOLS[runner])
        # Loading this environment's plug-ins would take most of each start of pytest.
        box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        SHOPS[runner].create(box)
        return SHOPS[runner]

    return create
