import base64

from hypothesis import given
from hypothesis import strategies as st
from judges.api.evidence import assessments, rejoin
from judges.api.scripted import by_ollama, chat, fair, prompt_of, said, shown
from judges.jurors import everything_stored

from ratchet_tasks.judges.inputs import Input, batches

PICTURE = b"\x89PNG\r\n\x1a\n\0\0"


def seen(server, model="fair"):
    """For each request, the text of each path."""
    inputs = (shown(prompt_of(request)) for request in server.asked(model))
    return [{input_id.rpartition(":")[0]: text for input_id, text in each.items()} for each in inputs]


def test_by_default_the_fixtures_own_text_is_shown_as_it_stands_after_setup_and_capture(box, server):
    for name, content in {"a/b.txt": "b\n", "gone": "x", "logo.png": PICTURE, "db": b"\0\1"}.items():
        box.write(box.fixture / name, content)
    setup, capture = "echo set >> price.txt; touch built; rm gone", "echo took >> price.txt; echo GOOD"
    box.cases(a=by_ollama(setup=setup, capture=capture))
    assert box.run().verdicts == {"a": "pass"}
    assert seen(server) == [{"(capture)": "GOOD\n", "a/b.txt": "b\n", "price.txt": "42\nset\ntook\n"}]
    assert capture in prompt_of(server.chats[0])


def test_globs_choose_the_inputs_and_no_link_leads_out_of_the_copy(box, server):
    (box.out / "private").write_text("private")
    capture = "mkdir -p out/deep; echo GOOD > out/deep/r.log; ln -s $OUT/private out/p.log; mkfifo out/f.log"
    box.cases(a=by_ollama(capture=capture, inputs=["**/*.log", "out/deep"]))
    assert box.run().verdicts == {"a": "pass"}
    assert seen(server) == [{"(capture)": "", "out/deep/r.log": "GOOD\n"}]


def test_evidence_that_cannot_be_gathered_is_final(box, server):
    box.write(box.fixture / "db", b"\0")
    box.write(".ratchet/evals/fixtures/binary/db", b"\0")
    box.cases(
        setup=by_ollama(setup="exit 3"),
        capture=by_ollama(capture="echo GOOD; exit 4"),
        glob=by_ollama(inputs=["price.txt", "*.md"]),
        binary=by_ollama(inputs=["db"]),
        nothing=by_ollama(fixture="binary"),
    )
    run = box.run()
    assert (set(run.verdicts.values()), server.chats) == ({"fail"}, [])
    assert {slug: case["clauses"][0]["evidence"] for slug, case in run.cases.items()} == {
        "setup": "the setup failed: exit 3",
        "capture": "the capture failed: exit 4\nstdout:\nGOOD",
        "glob": "the input '*.md' matches no text file or image in the working copy",
        "binary": "the input 'db' matches no text file or image in the working copy",
        "nothing": "the working copy holds no text file to show the model",
    }


def test_too_much_input_is_an_error_and_is_not_cut(box, server):
    box.cases(a=by_ollama(capture="yes | head -c 10000 > log; truncate -s 65M log", inputs=["log"]))
    run = box.run()
    assert (run.verdicts, server.chats) == ({"a": "unjudged"}, [])
    assert "The inputs are past the limit of 64 MiB. Narrow `inputs`." in run.errors


def test_an_image_goes_alone_and_only_to_a_model_with_vision(box, server):
    box.write(box.fixture / "shot.PNG", PICTURE)
    server.models["sees"] = lambda r: chat(said("yes", "a slip")) if "images" in r["messages"][0] else fair(r)
    server.details["sees"] = {"capabilities": ["completion", "vision"]}
    box.cases(sees=by_ollama("sees", inputs=["*"]), blind=by_ollama(inputs=["*"]))
    run = box.run()
    assert (run.verdicts, server.asked()) == ({"sees": "pass", "blind": "unjudged"}, [])
    assert "fair has no vision, so it can't judge shot.PNG." in run.errors
    sent = [(r["messages"][0].get("images"), len(shown(prompt_of(r)))) for r in server.asked("sees")]
    assert sent == [([base64.b64encode(PICTURE).decode()], 0), (None, 1)]
    assert run.cases["sees"]["votes"][0]["assessment"]["findings"][0]["evidence"][0].startswith("shot.PNG@")


def test_what_does_not_fit_is_halved_until_every_line_was_read(box, server):
    files = {"log": "".join(f"line {n}\n" for n in range(3000)) + "BAD total\n", "price.txt": "42\n"}
    box.write(box.fixture / "log", files["log"])
    overflows = {
        "refuses": (400, {"error": "the input length exceeds the context length"}),
        "runs-out": chat(done_reason="length", eval_count=12),
    }
    for name, overflow in overflows.items():
        server.models[name] = lambda r, overflow=overflow: overflow if len(prompt_of(r)) > 6000 else fair(r)
    box.cases(fair=by_ollama(), **{name: by_ollama(name) for name in overflows})
    run = box.run()
    assert set(run.verdicts.values()) == {"fail"}, run.errors
    pieces = {}
    for slug, case in run.cases.items():
        (vote,) = case["votes"]
        read, folded = assessments(box, vote), vote["assessment"]
        assert rejoin(read, files) == files
        assert folded["requiredInputs"] == folded["completedInputs"] == len(read)
        pieces[slug] = len(read)
    assert pieces == {"fair": 3, "refuses": 9, "runs-out": 9}


def test_a_capture_keeps_its_colour_codes_unless_they_hide_a_secret(box, server):
    box.env["SHOP_TOKEN"] = "swordfish-2031"
    box.cases(
        red=by_ollama(capture=r"printf 'GOOD \033[31m@red'", inputs=["price.txt"]),
        hidden=by_ollama(capture=r"printf 'GOOD sword\033[31mfish-2031'", inputs=["price.txt"]),
    )
    assert set(box.run().verdicts.values()) == {"pass"}
    assert {each["(capture)"] for each in seen(server)} == {"GOOD \x1b[31m@red", "GOOD ***"}


def test_secrets_never_reach_the_model(box, server):
    secret = box.env["SHOP_TOKEN"] = "swordfish-2031"
    box.write(box.fixture / f"{secret}.txt", f"GOOD {secret}\n")
    box.cases(a=by_ollama(capture=f"echo {secret}", success=secret, rubric=[secret]))
    run = box.run()
    assert run.verdicts == {"a": "pass"}
    assert "swordfish" not in str(server.chats) + run.output + everything_stored(box)


texts = st.lists(st.sampled_from(["a", "\n", "\r\n", "é" * 90, "b" * 500]), max_size=30).map("".join)


@given(st.lists(texts, min_size=1, max_size=5), st.integers(300, 3000))
def test_batches_fit_and_lose_nothing(contents, budget):
    grouped = list(batches([Input(str(n), text) for n, text in enumerate(contents)], budget))
    assert max(sum(piece.size for piece in batch) for batch in grouped) <= budget
    pieces = [piece for batch in grouped for piece in batch]
    assert len({piece.id for piece in pieces}) == len(pieces)
    joined = [""] * len(contents)
    for piece in pieces:
        before = joined[int(piece.path)]
        assert (piece.line, piece.column or 0) == (before.count("\n") + 1, len(before.rpartition("\n")[2]))
        joined[int(piece.path)] += piece.text
    assert joined == contents
