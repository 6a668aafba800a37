"""Parallelism causes no failure and hides none."""

from support import command


def meet(me, other):
    return f"touch $OUT/{me}; until test -e $OUT/{other}; do sleep .02; done"


def test_cases_run_side_by_side_in_copies_of_their_own(box):
    box.settings(jobs=2, timeoutMs=30_000)
    pairs = ("ab", "ba")
    box.cases(**{a: command(f"touch {a}; {meet(a, b)}; test ! -e {b}") for a, b in pairs})
    assert box.run().status == 0


def test_a_failure_in_company_that_passes_alone_is_flaky(box):
    collide = "echo try >> $OUT/tries; test -e $OUT/a && exit; echo port in use"
    box.cases(a=command(f"{collide}; {meet('a', 'b')}; false", hermetic=True), b=command(meet("b", "a")))
    run = box.run("-j", "2")
    assert (run.status, run.verdicts, run.cases["a"]["flaky"]) == (3, {"a": "pass", "b": "pass"}, True)
    assert "`exclusive: true`" in run.errors
    assert run.errors.endswith("exit 1\nstdout:\nport in use")
    assert box.run("-j", "2").status == 0
    assert len(box.lines("tries")) == 3


def test_a_real_failure_is_run_once_more_after_the_rest(box):
    box.cases(
        a=command(f"echo a >> $OUT/order; {meet('a', 'b')}; false"),
        b=command(f"{meet('b', 'a')}; echo b >> $OUT/order"),
    )
    run = box.run("-j", "2")
    assert (run.status, run.verdicts, box.lines("order")) == (1, {"a": "fail", "b": "pass"}, ["a", "b", "a"])


def test_a_failure_without_company_stands(box):
    box.cases(a=command("! mkdir $OUT/once"), b=command("true"))
    assert box.run("-j", "1").verdicts == {"a": "fail", "b": "pass"}


def test_an_exclusive_case_runs_beside_no_case_or_setup_and_only_once(box):
    def work(name):
        return f"echo {name} >> $OUT/log; sleep .1; echo {name} >> $OUT/log"

    shared = {f"c{n}": command(work("case"), setup=f"{work('setup')}; touch {n}") for n in range(3)}
    box.cases(
        a=command(work("a"), exclusive=True), z=command(f"{work('z')}; false", exclusive=True), **shared
    )
    assert box.run("-j", "4").status == 1
    log = box.lines("log")
    for name in "az":
        at = log.index(name)
        assert (log[at + 1], log.count(name)) == (name, 2)
        assert log[:at].count("case") % 2 == log[:at].count("setup") % 2 == 0
