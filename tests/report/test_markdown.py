import re
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ratchet_tasks.report import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = ["`", "```", "~~~", "\n", "\r", "\n\n", "\xa0", "\u2028", "\t", " ", "|", "\\", "# ", "- ", "> "]
PIECES += [
    "@team",
    "#12",
    "<img src=x>",
    "<!--",
    "[a](b)",
    "**",
    "https://example.invalid",
    "&amp;",
    "/close",
]


def prose(text):
    """Everything that a parser finds, less the code."""
    tokens = (token for block in PARSER.parse(text) for token in block.children or [block])
    return [(token.type, token.content) for token in tokens if not token.type.startswith("code_")]


def test_an_eventful_run(eventful):
    assert (eventful.root / "r.md").read_bytes() == Path(__file__).with_name("eventful.md").read_bytes()


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
@example("`" * 300 + "@team")
@example("a\n\xa0\n@team")
def test_text_from_users_is_never_anything_but_code(stories, text):
    assert prose(markdown.render(stories.saying(text))) == prose(markdown.render(stories.saying("x")))


def test_a_flood_fits_a_comment_and_hides_no_changed_case(stories):
    slugs = [f"c{n}" for n in range(3000)]
    before = dict.fromkeys([*slugs, "eased"], stories.checked(True))
    now = {
        slug: stories.checked(False, "界" * 3000 + "the cause", chr(0x4E00 + n))
        for n, slug in enumerate(slugs)
    }
    now["eased"] = stories.checked(True, case={"bindingHash": "weaker"})
    text = markdown.render(stories.report(stories.run(now), stories.run(before)))
    assert 55_000 < len(text.encode()) <= 65_000
    shown = text.count("the cause")
    assert re.findall(r"_(\d+) more left out", text) == [str(3000 - shown)]
    assert text.count("characters left out") == shown
    assert "### Changed since the baseline (1)\n\n- `features/till#eased`\n" in text
    assert "limited to 50 entries a section and 65,000 bytes" in text.splitlines()[-1]


def test_a_long_list_stops_at_fifty(stories):
    run = stories.run({f"c{n}": stories.checked(True) for n in range(60)})
    text = markdown.render(stories.report(run, stories.run({})))
    assert "- `features/till#c49`\n\n_10 more left out._\n" in text
