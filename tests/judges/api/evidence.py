"""Reading back what the vote of an API judge stored."""

import json
import re

from ratchet_tasks.system.digests import digest


def assessments(box, vote):
    """Each input's assessment, by its evidence id."""
    file = box.root / vote["transcript"].replace(".txt", "-assessments.json")
    return {item["input"]: item["assessment"] for item in json.loads(file.read_text())}


def resolve(input_id, files):
    """The path and the text that an id names. Fails when its hash is not that text's."""
    path, first, last, checksum = re.fullmatch(r"(.*):(\d+)-(\d+)@(\w{12})", input_id).groups()
    text = "".join(files[path].splitlines(keepends=True)[int(first) - 1 : int(last)])
    assert digest(text.encode())[:12] == checksum
    return path, text


def rejoin(input_ids, files):
    joined = {}
    for path, text in (resolve(input_id, files) for input_id in input_ids):
        joined[path] = joined.get(path, "") + text
    return joined
