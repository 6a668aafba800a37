import os

import pytest
from hypothesis import HealthCheck, settings
from support import TOOLS, Sandbox, require

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def go(box):
    require((TOOLS / "go/bin/go").exists(), "Go")
    box.env["PATH"] += f"{os.pathsep}{TOOLS}/go/bin"
    # Compiling the standard library anew would take most of each test's time.
    box.env |= {"GOCACHE": str(TOOLS / "go-cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every real component, so a skip there means that something went unchecked."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip in CI is a failure: {report.longrepr}"
    return report
