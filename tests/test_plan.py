from pathlib import Path

import pytest
from support import by_model, command

from ratchet_tasks.plan import cases as plan
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.gate import resolve_gate
from ratchet_tasks.plan.shards import take_shard
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.specs import Entry, Specs
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.outcome import Outcome, Skip
from ratchet_tasks.verdict.run import CONTRIBUTORS, Orphan

ALL = list(CONTRIBUTORS)
NO_MODELS = {"gate": {"llm-judge": False}}


def case(case_id="features/till#pay", tags=(), then=("it prints",)):
    return Case(case_id, "Till", "Pay", "features/till.feature", 2, list(tags), [], list(then), "", "s1")


@pytest.fixture
def specs(box):
    def load(bindings):
        box.spec(bindings)
        return Specs(Project(box.root), box.temp)

    return load


@pytest.mark.parametrize(
    ("config", "flags", "initials"),
    [
        ({}, {}, "dlir"),
        (NO_MODELS, {}, "dir"),
        ({"judge": "deterministic"}, {}, "dir"),
        ({"judge": "llm-judge"}, {}, "lir"),
        ({"judge": "deterministic", "gate": {"llm-judge": True}}, {}, "dlir"),
        ({"judge": "auto"} | NO_MODELS, {}, "dir"),
        (NO_MODELS, {"gate": "regression, llm-judge,"}, "lr"),
        (NO_MODELS, {"only": "regression,llm-judge"}, "r"),
        (NO_MODELS, {"judge": "auto"}, "dlir"),
        ({}, {"gate": "invariants", "judge": "auto"}, "dli"),
        ({}, {"gate": "invariants,regression", "only": "deterministic,invariants"}, "i"),
        ({}, {"judge": "deterministic"}, "dir"),
        ({}, {"judge": "llm-judge"}, "lir"),
        ({}, {"judge": "auto", "no_llm_judge": True}, "dir"),
        ({}, {"gate": "invariants,deterministic", "no_invariants": True}, "d"),
    ],
)
def test_gate_precedence(config, flags, initials):
    gate = resolve_gate(Config(**config), Options(Path(), **flags))
    assert "".join(name[0] for name in gate) == initials


VALID = "Valid ids: deterministic, llm-judge, invariants, regression."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"gate": "invariants,web"}, f"--gate: unknown contributor 'web'. {VALID}"),
        (
            {"only": "invariant"},
            f"--only: unknown contributor 'invariant'. {VALID} Did you mean 'invariants'?",
        ),
        ({"judge": "agent"}, "--judge: 'agent' is not one of auto, deterministic, llm-judge."),
        (
            {"only": "llm-judge", "no_llm_judge": True},
            "No contributor is enabled, so nothing would be checked. See eval.gate and the flags.",
        ),
    ],
)
def test_a_bad_gate_is_refused(flags, message):
    with pytest.raises(Refusal) as refusal:
        resolve_gate(Config(), Options(Path(), **flags))
    assert str(refusal.value) == message


def test_a_bound_case_is_left_to_its_judge(specs):
    loaded = specs({"features/till#pay": command("true")})
    entry = loaded.entries["features/till#pay"]
    planned = plan.plan_case(case(then=[]), loaded, [], ["deterministic"])
    assert planned == plan.Planned(case(then=[]), entry, entry.binding, None)
    assert planned.binding_hash == entry.binding.fingerprint()


def test_an_unbound_case(specs):
    planned = plan.plan_case(case(), specs({}), [], ALL)
    outcome = Outcome("unjudged", "No eval-spec binding for this case", "judged")
    assert (planned, planned.binding_hash) == (plan.Planned(case(), preset=outcome), None)


@pytest.mark.parametrize(
    ("tags", "reason", "skip"),
    [
        (["@skip"], "Skipped: tagged @skip in features/till.feature.", Skip("tag", "features/till.feature")),
        (["@skipped"], "Skipped: matches the eval.skip pattern '*#p*'.", Skip("config", "*#p*")),
    ],
)
def test_a_skip_comes_before_the_binding(specs, tags, reason, skip):
    loaded = specs({"features/till#pay": {"kind": "nonsense"}})
    planned = plan.plan_case(case(tags=tags), loaded, ["features/till", "*#p*", "*"], ALL)
    assert planned == plan.Planned(case(tags=tags), preset=Outcome("skipped", reason, "judged", skip=skip))


@pytest.mark.parametrize(
    ("tags", "skips", "skipped"),
    [(["@skip"], [], True), (["@skip"], None, False), ([], ["*#pa?", "*#[p]ay", "*#pa.", "pay"], False)],
)
def test_what_skips(specs, tags, skips, skipped):
    planned = plan.plan_case(case(tags=tags), specs({"features/till#pay": command("true")}), skips, ALL)
    assert (planned.preset is not None) == skipped


def test_an_invalid_binding_is_an_error_under_any_gate(specs):
    loaded = specs({"features/till#pay": command("true", "contains:")})
    entry = loaded.entries["features/till#pay"]
    outcome = Outcome("unjudged", entry.fault, "judged", error=entry.fault)
    assert plan.plan_case(case(), loaded, [], ["regression"]) == plan.Planned(case(), entry, None, outcome)


def test_a_disabled_contributor_leaves_its_cases_bound_and_unjudged(specs):
    planned = plan.plan_case(case(), specs({"features/till#pay": by_model()}), [], ["deterministic"])
    assert planned.binding.kind == "llm-judge"
    assert planned.preset == Outcome(
        "unjudged", "Not judged: the 'llm-judge' contributor is disabled.", "judged"
    )


@pytest.mark.parametrize(("keys", "rubric"), [({}, ["it prints"]), ({"rubric": ["it adds"]}, ["it adds"])])
def test_an_explicit_rubric_wins(specs, keys, rubric):
    assert plan.plan_case(case(), specs({"features/till#pay": by_model(**keys)}), [], ALL).rubric == rubric


def test_a_model_needs_something_to_judge(specs):
    planned = plan.plan_case(case(then=[]), specs({"features/till#*": by_model()}), [], ALL)
    assert (planned.case, planned.entry.key) == (case(then=[]), "features/till#*")
    assert (planned.binding, planned.binding_hash) == (None, None)
    assert planned.preset.error == (
        ".ratchet/evals/specs/till.yaml:2: invalid binding 'features/till#*': "
        "features/till#pay has no Then step. Add one, or a `rubric`."
    )


@pytest.mark.parametrize(
    ("key", "suspects"),
    [
        ("features/till#pya", ["features/till#pay", "features/till#void"]),
        ("features/til#pay", ["features/till#pay"]),
        ("features/till#count", ["features/stock/shelf#count", "features/till#pay", "features/till#void"]),
        ("features/gone#bound", []),
        ("features/gone#parked", []),
        ("features/gone#invalid", []),
        ("features/tlil#other", []),
        ("features/till#x*", ["features/till#pay", "features/till#void"]),
        ("features/tlil#*", ["features/till#pay", "features/till#void"]),
        ("features/stokc/*", ["features/stock/shelf#count"]),
        ("features/stokc/*/*#*", ["features/stock/shelf#count"]),
        ("features/stock#*", []),
        ("features/stock/shelves#some-long-name*", ["features/stock/shelf#count"]),
        ("features/warehouse#*", []),
        ("features/cart#*", []),
    ],
)
def test_which_unbound_cases_a_stray_binding_may_be_meant_for(specs, key, suspects):
    loaded = specs({"features/till#bound": by_model(), "features/till#invalid": {}})
    names = ["till#void", "till#pay", "till#bound", "till#invalid", "till#parked", "stock/shelf#count"]
    planned = [plan.plan_case(case(f"features/{n}"), loaded, ["*#parked"], ["regression"]) for n in names]
    stray = Entry(key, "till.yaml:9", None, None)
    assert plan.suspect_typos([stray], planned) == [Orphan(key, "till.yaml:9", suspects)]


@pytest.mark.parametrize(
    ("key", "found"), [("features/c#/a#x", 1), ("features/f#/b#pay", 1), ("features/c#x", 0)]
)
def test_a_file_name_may_hold_the_sign_that_starts_a_slug(specs, key, found):
    planned = [plan.plan_case(case("features/c#/a#pay"), specs({}), [], ALL)]
    (orphan,) = plan.suspect_typos([Entry(key, "till.yaml:9", None, None)], planned)
    assert orphan.suspects == ["features/c#/a#pay"] * found


@pytest.mark.parametrize("typed", ["0/2", "3/2", "1/0", "1", "1/2/3", "a/b", "1/10000"])
def test_a_bad_shard_is_refused(typed):
    with pytest.raises(Refusal, match=f"^--shard: '{typed}' is not I/N"):
        take_shard([], typed, {})


def test_shards_hold_every_case_once(specs):
    loaded = specs({"features/till#b*": command("true")})
    planned = [plan.plan_case(case(f"features/till#{k}{n}"), loaded, [], ALL) for k in "bu" for n in range(6)]
    parts = [take_shard(planned, f"{index}/3", {}) for index in (1, 2, 3)]
    assert sorted(item.case.id for own, _ in parts for item in own) == [item.case.id for item in planned]
    assert [(len(own), shard.index, shard.total) for own, shard in parts] == [(4, 1, 3), (4, 2, 3), (4, 3, 3)]
    assert len({shard.suite_hash for _, shard in parts}) == 1


def halves(specs, bindings, seconds, gate=ALL):
    """The slugs of two shards, and their suite's hash."""
    loaded = specs({f"features/till#{slug}": binding for slug, binding in bindings.items()})
    planned = [plan.plan_case(case(f"features/till#{slug}"), loaded, [], gate) for slug in bindings]
    known = {f"features/till#{slug}": value for slug, value in seconds.items()}
    parts = [take_shard(planned, typed, known) for typed in ("1/2", "2/2")]
    return sorted("".join(item.case.id[-1] for item in own) for own, _ in parts), parts[0][1].suite_hash


def own_setups(slugs):
    return {slug: command("true", setup=f"make {slug}") for slug in slugs}


def test_shards_are_balanced_by_the_baseline_s_durations(specs):
    assert halves(specs, own_setups("abcd"), {"a": 30, "b": 10, "c": 10, "d": 10})[0] == ["a", "bcd"]


def test_a_case_without_a_duration_counts_as_the_median(specs):
    seconds = {"b": 10, "c": 10, "d": 10, "w": 30, "x": 30, "y": 30, "z": 900}
    assert halves(specs, own_setups("abcd"), seconds)[0] == ["a", "bcd"]


def test_cases_that_share_a_setup_share_a_shard(specs):
    bindings = {slug: command("true", setup=setup) for slug, setup in zip("abcd", "xyyx", strict=True)}
    assert halves(specs, bindings, {})[0] == ["ad", "bc"]


def test_a_case_that_needs_no_judge_weighs_nothing(specs):
    bindings = own_setups("ab") | {"c": by_model()}
    shards, _ = halves(specs, bindings, {"a": 10, "b": 10, "c": 900}, ["deterministic"])
    assert shards in (["a", "bc"], ["ac", "b"])


def test_shards_of_another_suite_or_another_split_have_another_hash(specs):
    hashes = {
        halves(specs, own_setups("abc"), {"a": 30, "b": 1, "c": 1})[1],
        halves(specs, own_setups("abc"), {"a": 1, "b": 1, "c": 30})[1],
        halves(specs, own_setups("ab") | {"c": command("false")}, {"a": 30, "b": 1, "c": 1})[1],
    }
    assert len(hashes) == 3


@pytest.mark.parametrize(
    ("key", "suspects"),
    [
        ("features/c#/till#refnud", ["features/c#/till#refund"]),
        ("features/tlil#refund", ["features/c#/till#refund"]),
        ("features/c#/till#return", []),
        ("features/other#refnud", []),
    ],
)
def test_a_case_that_a_pattern_took_is_suspected_only_when_its_id_is_near(specs, key, suspects):
    planned = [
        plan.plan_case(case("features/c#/till#refund"), specs({"features/*": command("true")}), [], ALL)
    ]
    (orphan,) = plan.suspect_typos([Entry(key, "till.yaml:9", None, None)], planned)
    assert orphan.suspects == suspects
