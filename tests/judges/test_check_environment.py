"""What a command is given, and what is kept of the secrets in it."""

from support import command, scenario

TOKEN = "invented-7f3a9c1e"


def test_the_case_is_described_in_variables_and_stays_text(box):
    title = "pay `touch $OUT/ran` '$(touch $OUT/ran)"
    box.env |= {"SHOP_REGION": "north", "RATCHET_PORT": "1"}
    box.feature(scenario(title, "@id:pay"))
    names = "RATCHET_CASE_ID RATCHET_FEATURE RATCHET_SCENARIO SHOP_REGION RATCHET_PORT"
    box.spec({"features/till#pay": command(f"printenv {names} > $OUT/seen; cat")})
    assert box.run().verdicts == {"pay": "pass"}
    assert box.lines("seen") == ["features/till#pay", "Till", title, "north"]
    assert not (box.out / "ran").exists()


def test_a_hooks_variables_reach_invariants_alone(box):
    seen = "env | grep ^GIT_ | cut -d= -f1 | sort | xargs echo {} >> $OUT/seen"
    box.cases(a=command(f"{seen.format('check')}; ! git rev-parse", setup=seen.format("setup")))
    box.manifest({"id": "i", "kind": "deterministic", "active": True, "check": {"run": seen.format("root")}})
    box.commit()
    git = box.root / ".git"
    box.env |= {"GIT_DIR": str(git), "GIT_INDEX_FILE": str(git / "index"), "GIT_AUTHOR_NAME": "Test"}
    assert box.run().status == 0
    assert box.lines("seen") == [
        "setup GIT_AUTHOR_NAME",
        "check GIT_AUTHOR_NAME",
        "root GIT_AUTHOR_NAME GIT_DIR GIT_INDEX_FILE",
    ]


def test_a_secret_is_in_nothing_that_is_stored_or_printed(box):
    box.env["TILL_TOKEN"] = TOKEN
    say = "echo with $TILL_TOKEN; echo db://me:pw$((6*7))x@host >&2"
    box.cases(
        fails=command(f"{say}; false"),
        sees=command(say, f"contains:{TOKEN}", hermetic=True),
        cut=command("printf $TILL_TOKEN; head -c 1048568 /dev/zero; false"),
        broken=command("true", setup=f"{say}; false"),
        holds=command("grep -q $TILL_TOKEN rc", setup="echo $TILL_TOKEN > rc"),
    )
    run = box.run("--junit", "junit.xml", "--markdown", "report.md", "--html", "report.html")
    assert run.verdicts == {"fails": "fail", "sees": "pass", "cut": "fail", "broken": "fail", "holds": "pass"}
    assert run.cases["fails"]["reason"].endswith("stdout:\nwith ***\nstderr:\ndb://me:***@host")
    texts = {"output": (run.output + box.eval("report", "--run", "latest").output).encode()}
    texts |= {f: f.read_bytes() for f in box.root.rglob("*") if f.is_file() and "specs" not in f.parts}
    assert [name for name, text in texts.items() if TOKEN[-8:].encode() in text or b"pw42x" in text] == []
