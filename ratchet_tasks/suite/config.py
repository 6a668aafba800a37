"""The `eval:` block of `.ratchet/config.yaml`."""

from functools import partial
from typing import Annotated, Literal

import msgspec

from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.faults import Invalid
from ratchet_tasks.suite.jury import Agent, AgentName, Jury, Seating, as_agent, refuse_bare_name
from ratchet_tasks.suite.misplaced import find_yaml
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.written import YAML_LIMIT, Positive, Text, Written
from ratchet_tasks.system.files import read_limited
from ratchet_tasks.verdict.run import Contributor

JudgeMode = Literal["auto", "deterministic", "llm-judge"]
MOST_JOBS = 1024
_MISPLACED_KEYS = {
    "eval": "Write it as `eval`.",
    "evals": "Write it as `eval`.",
    "invariants": "Move it to .ratchet/evals/invariants.yaml.",
}
Jobs = Annotated[int, msgspec.Meta(ge=1, le=MOST_JOBS)]


class Config(Written, frozen=True, kw_only=True):
    """Project-wide settings. A flag or a binding's own key wins over them."""

    gate: dict[Contributor, bool] = {}
    judge: JudgeMode | None = None
    jury: Jury | None = None
    skip: list[Text] = []
    flaky: list[Text] = []
    ignore_env: list[Text] = []
    agent: AgentName | Agent | None = None
    jobs: Jobs | None = None
    agent_jobs: Jobs = 8
    timeout_ms: Positive = 600_000
    cache_dir: Text | None = None
    scheduler: Text | None = None
    pass_env: list[Text] = []

    def validate(self) -> None:
        refuse_bare_name(self.agent, "agent")

    def seating(self, binding: LlmJudge, override: str | None) -> Seating:
        own, shared = binding.jury or Jury(), self.jury or Jury()
        panel = own.panel or (None if binding.agent else shared.panel)
        agents = panel.families if panel else [binding.agent or self.agent]
        votes = own.votes or shared.votes or len(agents)
        seats = [as_agent(agents[seat % len(agents)], override) for seat in range(votes)]
        return Seating(seats, own.quorum or shared.quorum or "majority")


def load_config(project: Project, parsed: Parsed[Config] | None = None) -> Config:
    file = find_yaml(project, project.home / "config", "eval")
    if file is None:
        return Config()
    label = project.label(file)
    data = read_limited(file, YAML_LIMIT, label)
    return parsed.get(label, data, partial(_read, data, label)) if parsed else _read(data, label)


def _read(data: bytes, label: str) -> Config:
    from ratchet_tasks.suite.yaml import shape, tree

    try:
        top = tree.parse(data)
        if top and not top.is_map:
            raise Invalid((top.line, "must be a mapping, with ratchet's settings under `eval:`."))
        pairs = top.pairs() if top else []
        for key, line, _ in pairs:
            if key != "eval" and (advice := _MISPLACED_KEYS.get(key.lower())):
                raise Invalid((line, f"`{key}` is never read here. {advice}"))
        blocks = [(line, value) for key, line, value in pairs if key == "eval"]
        if len(blocks) > 1:
            raise Invalid((blocks[1][0], "`eval` is given twice. Join the two."))
        if not blocks or blocks[0][1].is_null:
            return Config()
        config: Config = shape.convert(blocks[0][1], Config, "`eval`")
    except Invalid as invalid:
        raise invalid.refusal(label) from None
    return config
