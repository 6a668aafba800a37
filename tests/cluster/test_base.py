from base.projects import gate
from base.till import A, cover_up, live, open_till


def test_every_part_is_judged_on_the_workers(box, cluster):
    cluster.join(box)
    noted = 'echo "$WORKER $(cat src/price tests/expected) $(wc -l < "$RATCHET_DIFF_FILE")" >> $OUT/ran'
    open_till(box, a=live(f"{noted}; cmp src/price tests/expected"))
    cover_up(box)
    assert gate(box).json["regressions"] == [A]
    seen = [line.split() for line in box.lines("ran")]
    assert {worker for worker, _, _ in seen} <= {"a", "b"}
    assert {(files, lines != "0") for _, files, lines in seen} == {
        ("4343", True),
        ("4342", True),
        ("4242", False),
    }
