import pytest
from base.projects import edit, move
from base.till import PRICED, A, B, cover_up, live, open_till, ran

REF = ("--baseline-ref", "main")


def merged(box, of_shards, *flags):
    statuses = [box.run("--shard", f"{index}/2", *of_shards).status for index in (1, 2)]
    ran(box)
    return statuses, box.eval("merge", "--json", *map(str, box.run_files()), *flags)


@pytest.mark.parametrize("of_shards", [(), REF])
def test_merge_judges_what_the_shards_did_not(box, of_shards):
    open_till(box, b=PRICED, c=live("true"))
    cover_up(box)
    box.cases(a=PRICED, c=live("true"))
    statuses, run = merged(box, of_shards, *REF)
    assert (max(statuses), run.json["regressions"]) == (len(of_shards) // 2, [A, B])
    assert {line[0] for line in ran(box)} == ({"b"} if of_shards else {"a", "b"})
    assert all(
        (box.root / log).exists()
        for e in run.json["changedExpectations"]
        for log in e.get("logs", {}).values()
    )


@pytest.mark.parametrize("of_shards", [(), REF])
def test_a_runner_is_crossed_in_shards_or_at_the_merge(box, shop_of, of_shards):
    shop = shop_of("pytest")
    shop.plant_bug(box)
    edit("tests/test_till.py", "23", "60")(box)
    move("tests/test_till.py", "tests/test_elsewhere.py")(box)
    _, run = merged(box, of_shards, *REF, "--frozen")
    assert (run.json["regressions"], run.errors) == ([shop.caught], "")


def test_shards_without_a_ref_cannot_switch_the_gate_off(box):
    open_till(box)
    box.write("src/price", "43")
    box.settings(gate={"deterministic": False})
    assert merged(box, (), *REF)[1].json["regressions"] == [A]
