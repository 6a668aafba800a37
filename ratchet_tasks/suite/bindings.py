"""A binding: how one case is judged."""

import posixpath
from typing import Annotated, Literal

import msgspec

from ratchet_tasks.suite import conditions
from ratchet_tasks.suite.jury import Agent, AgentName, Jury, refuse_bare_name
from ratchet_tasks.suite.written import BadValue, Positive, Text, Written
from ratchet_tasks.system.digests import fingerprint

PORT_VARIABLE = "RATCHET_PORT"


class Check(Written, frozen=True, kw_only=True):
    """A shell command, and the condition on which it passes."""

    run: Text
    condition: Text = msgspec.field(name="pass", default=conditions.DEFAULT)

    def validate(self) -> None:
        conditions.validate_condition(self.condition)


class BaseBinding(Written, frozen=True, kw_only=True, tag_field="kind"):
    """The keys that every kind of binding has."""

    fixture: Text | None = None
    setup: Text | None = None
    include: list[Text] = []
    setup_include: list[Text] = []
    checks: list[Text] = []
    setup_cache: bool = True
    setup_timeout_ms: Positive | None = None
    timeout_ms: Positive | None = None
    exclusive: bool = False
    hermetic: bool = False
    description: str | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def fingerprint(self) -> str:
        return fingerprint(msgspec.structs.replace(self, description=None))[:16]

    def validate(self) -> None:
        if not (self.fixture or self.include or self.setup_include):
            raise BadValue("`fixture` is missing. Name a folder in .ratchet/evals/fixtures/, or `include`.")
        if self.fixture and (_leaves(self.fixture) or posixpath.normpath(self.fixture) == "."):
            raise BadValue(
                f"the fixture '{self.fixture}' is no folder in .ratchet/evals/fixtures/.", "fixture"
            )
        _keep_inside("the project", "include", self.include)
        _keep_inside("the project", "setupInclude", self.setup_include)
        _keep_inside("the working copy", "checks", [glob.removeprefix("!") for glob in self.checks])

    def check_globs(self) -> list[str]:
        """What it adds to the files that are checks by convention, or takes from them."""
        return self.checks


class Deterministic(BaseBinding, frozen=True, kw_only=True, tag="deterministic"):
    """Judged by a command's exit status or output."""

    check: Check


class LlmJudge(BaseBinding, frozen=True, kw_only=True, tag="llm-judge"):
    """Judged by a jury of models, clause by clause."""

    success: Text
    rubric: list[Text] = []
    jury: Jury | None = None
    agent: AgentName | Agent | None = None
    capture: Text | None = None
    inputs: Annotated[list[Text], msgspec.Meta(min_length=1)] | None = None

    def validate(self) -> None:
        super().validate()
        refuse_bare_name(self.agent, "agent")
        _keep_inside("the working copy", "inputs", self.inputs or [])


class Readiness(Written, frozen=True, kw_only=True):
    """How to tell that the application is up."""

    url: Text | None = None
    command: Text | None = None
    timeout_ms: Positive

    def validate(self) -> None:
        if (self.url is None) == (self.command is None):
            raise BadValue("`readiness` takes exactly one of `url` and `command`.")
        if self.url:
            self.port(1)

    def address(self, free_port: int) -> str:
        url = self.url or ""
        return url.replace(f"${{{PORT_VARIABLE}}}", str(free_port)).replace(
            f"${PORT_VARIABLE}", str(free_port)
        )

    def port(self, free_port: int) -> int:
        from urllib.parse import urlsplit

        try:
            parts = urlsplit(self.address(free_port))
            if parts.scheme in ("http", "https") and parts.hostname:
                return parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            pass
        raise BadValue(
            f"`url` must look like http://localhost:3000 or http://localhost:${PORT_VARIABLE}.", "url"
        )


class Web(BaseBinding, frozen=True, kw_only=True, tag="web"):
    """Judged by a Playwright spec against a server that is started for it."""

    start: Text
    readiness: Readiness
    spec: Text

    def validate(self) -> None:
        super().validate()
        if _leaves(self.spec):
            raise BadValue(f"the spec '{self.spec}' leads out of the working copy.", "spec")

    def check_globs(self) -> list[str]:
        return [self.spec, *self.checks]


class Runner(BaseBinding, frozen=True, kw_only=True, tag="runner"):
    """A project's own test runner. Each test that it reports is a case."""

    type: Literal["pytest", "behave", "cucumber-js", "vitest", "jest", "go", "junit"]
    run: Text | None = None
    reports: list[Text] = []
    dir: Text | None = None
    split: bool | None = None

    def validate(self) -> None:
        BaseBinding.validate(self.with_default_include())
        _keep_inside("the project", "dir", [self.dir] if self.dir else [], is_list=False)
        _keep_inside("the working copy", "reports", self.reports)
        if self.type == "junit" and not self.run:
            raise BadValue("`run` is missing. `junit` has no default command.")
        if self.type != "junit" and self.reports:
            raise BadValue("`reports` is for `type: junit` only.", "reports")

    def with_default_include(self) -> "Runner":
        return self if self.include or self.fixture else msgspec.structs.replace(self, include=["."])


class NamedTests(BaseBinding, frozen=True, kw_only=True, tag="tests"):
    """Judged by the tests of a runner that `tests` names."""

    tests: Annotated[list[Text], msgspec.Meta(min_length=1)]

    def validate(self) -> None:
        if self != NamedTests(tests=self.tests, description=self.description):
            raise BadValue("`kind: tests` takes only `tests` and `description`. Put the rest on the runner.")


Binding = Deterministic | LlmJudge | Web | NamedTests


def _keep_inside(place: str, key: str, entries: list[str], *, is_list: bool = True) -> None:
    for position, entry in enumerate(entries):
        if _leaves(entry):
            path = (key, position) if is_list else (key,)
            raise BadValue(f"'{entry}' leads out of {place}. Give a path from its root.", *path)


def _leaves(path: str) -> bool:
    return path.startswith(("/", "~/")) or posixpath.normpath(path).split("/")[0] == ".."
