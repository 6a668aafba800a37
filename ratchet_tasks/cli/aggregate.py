"""`ratchet aggregate`."""

import json
import os
from argparse import Namespace

from ratchet_tasks.cli.common import answer
from ratchet_tasks.store import documents
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited
from ratchet_tasks.system.strict_json import without_repeats
from ratchet_tasks.verdict import assessment
from ratchet_tasks.verdict.assessment import Aggregate, Assessment
from ratchet_tasks.verdict.masking import masked

SIZE_LIMIT = 16 * MIB
_EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def aggregate(arguments: Namespace) -> int:
    if arguments.expect < 1:
        raise Refusal("--expect must be at least 1.")
    seen = set()
    for file in arguments.files:
        # It would be counted twice, and hide an input that is missing.
        if (real := os.path.realpath(file)) in seen:
            raise Refusal(f"{file} is given twice. Give each assessment once.")
        seen.add(real)
    inputs = [_read(file) for file in arguments.files]
    try:
        folded = masked(assessment.aggregate(inputs, arguments.expect), Project.secrets_here())
    except assessment.Malformed as error:
        raise Refusal(f"No decision: {error}.") from None
    except assessment.Incomplete as error:
        answer(arguments, {"incomplete": True, "reason": str(error)}, f"INCOMPLETE: {error}.")
        return _EXIT_STATUS["inconclusive"]
    answer(arguments, folded, _describe(folded))
    return _EXIT_STATUS[folded.decision]


def _read(file: str) -> Assessment:
    data, advice = read_limited(file, SIZE_LIMIT, file), "`ratchet schema assessment` prints the format."
    found = documents.decode(data, Assessment, file, advice)
    try:
        json.loads(data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{file}: {error}. {advice}") from None
    return found


def _describe(folded: Aggregate) -> str:
    lines = [f"{f.severity}: {f.claim} [{', '.join(f.evidence)}]" for f in folded.findings]
    lines += [f"uncertain: {doubt}" for doubt in folded.uncertainties]
    lines += [f"recommended: {folded.recommendation}"] if folded.recommendation else []
    omitted = folded.omitted
    lines += [f"left out: {n} {name}" for name in omitted.__struct_fields__ if (n := getattr(omitted, name))]
    inputs = f"{folded.completed_inputs} of {folded.required_inputs} inputs"
    return "\n".join([*lines, f"{folded.decision.upper()}  {inputs}"])
