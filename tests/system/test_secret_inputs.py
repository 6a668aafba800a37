"""Secrets in the files that a setup starts from, and the setup cache."""

import pytest
from support import command

TOKEN = "made-up-3fa91c07"


def cache_holds_it(box):
    files = box.root.glob(".ratchet/evals/fixtures_cache/**/*")
    return any(TOKEN.encode() in file.read_bytes() for file in files if file.is_file())


def states(called):
    assert called.status == 0, called.output
    return [setup["state"] for setup in called.json["setups"]]


@pytest.mark.parametrize("included", [False, True])
def test_a_dotenv_file_stays_out_of_an_entry_that_is_still_reused(box, included):
    dotenv = box.write(".env" if included else box.fixture / ".env", f"API_TOKEN={TOKEN}\n")
    keys = {"setupInclude": [".env"]} if included else {}
    check = command(
        "test -e built -a -x .env && grep -q =made-up .env && rm .env",
        setup="touch built; chmod +x .env",
        **keys,
    )
    box.cases(a=check, b=check)
    assert [states(box.run("-j", "1")) for _ in range(2)] == [["built"], ["reused"]]
    assert not cache_holds_it(box)
    dotenv.write_text("API_TOKEN=made-up-and-rotated\n")
    assert states(box.run()) == ["built"]


@pytest.mark.parametrize("setup", ["cp .env settings", "echo >> .env", "base64 .env > blob"])
def test_what_a_setup_makes_of_it_is_not_cached(box, setup):
    box.write(box.fixture / ".env", f"API_TOKEN={TOKEN}\n")
    box.cases(a=command("true", setup=setup))
    assert "holds a secret from $API_TOKEN" in box.run().json["setups"][0]["reason"]
    assert not cache_holds_it(box)


@pytest.mark.parametrize("included", [False, True])
def test_a_dotenv_file_counts_at_any_depth_of_a_copy(box, included):
    box.write((box.root if included else box.fixture) / "a/b/c/d/.env", f"API_TOKEN={TOKEN}\n")
    box.cases(a=command("cat a/b/c/d/.env; false", **({"include": ["a"]} if included else {})))
    assert "API_TOKEN=***" in box.run().stdout
