"""Past a limit comes a refusal that names the file and the limit, under a cap on memory and CPU time."""

import resource

import pytest
from support import command, scenario

FEATURE, SPEC = ".ratchet/features/big.feature", ".ratchet/evals/specs/big.yaml"
STEP = "Feature: f\n Scenario: a\n  Given a\n"
NESTED = "nested deeper than the limit of 64 levels."
VALUES = "holds more than the limit of 1,000,000 values, aliases expanded."


def chain(link, length):
    return "x-0: &a0 {a: b}\n" + "".join(
        f"x-{n}: &a{n} {link.replace('@', f'*a{n - 1}')}\n" for n in range(1, length)
    )


def regex(pattern):
    return {"features/till#a": command("true", f"regex:{pattern}")}


OVERSIZED = {
    "feature-size": (FEATURE, lambda: "#" * (4 << 20) + "\n", "larger than the limit of 4 MiB."),
    "lines": (FEATURE, lambda: "\n" * 4_000_000, "more lines than the limit of 200,000."),
    "line-length": (FEATURE, lambda: "a" * 100_001, "longer than the limit of 100,000 characters a line."),
    "cells": (
        FEATURE,
        lambda: STEP + ("|a" * 40_000 + "|\n") * 40,
        "cells and tags than the limit of 500,000.",
    ),
    "gap": (
        FEATURE,
        lambda: STEP + f"| a{' ' * 90_000}b |\n" * 40,
        "the limit of 300 blanks between two words.",
    ),
    "background": (
        FEATURE,
        lambda: "Feature: f\n Background:\n" + f"  Given {'a' * 90_000}\n" * 30 + " Scenario: a\n" * 1000,
        "inherit more than the limit of 32,000,000 characters in all.",
    ),
    "yaml-size": (SPEC, lambda: "#" * (32 << 20) + "\n", "larger than the limit of 32 MiB."),
    "spec-nesting": (SPEC, lambda: "a: " + "[" * 500_000, NESTED),
    "config-nesting": (".ratchet/config.yaml", lambda: "a: " + "{a: " * 500_000, NESTED),
    "manifest-nesting": (".ratchet/evals/invariants.yaml", lambda: "- " * 500_000, NESTED),
    "aliases": (SPEC, lambda: chain("[@, @, @, @, @, @, @, @]", 30), VALUES),
    "merge-chain": (SPEC, lambda: chain("{<<: @}", 5000), NESTED),
    "merge-tree": (SPEC, lambda: chain("{<<: [@, @]}", 30) + "a#b: *a29", VALUES),
    "regex-nesting": (SPEC, lambda: regex("(" * 4000 + ")" * 4000), "too deeply nested"),
    "regex-length": (SPEC, lambda: regex("a" * 10_001), "longer than the limit of 10,000 characters."),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_oversized_file_is_refused(box, name):
    file, content, limit = OVERSIZED[name]
    box.feature(scenario("a"))
    box.write(file, content())
    (fault,) = box.eval("check", "--json", preexec_fn=cap).json["faults"]
    assert fault.startswith(f"{file}:")
    assert limit in fault


def test_faults_are_listed_up_to_twenty_for_a_feature_file_or_a_mapping(box):
    box.write(FEATURE, STEP + "  Thne b\n" * 1000)
    box.write(SPEC, {"features/big#a": command("true", **{f"key{n}": n for n in range(1000)})})
    files = [fault.partition(":")[0] for fault in box.eval("check", "--json").json["faults"]]
    assert files == [FEATURE] * 20 + [SPEC] * 20
