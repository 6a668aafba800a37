import sys

import pytest
from support import command, scenario

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
TITLE = "don\u2019t"


@pytest.mark.parametrize("start", ["ratchet eval run", "doit eval", "doit ship"])
def test_a_locale_that_is_not_utf_8(box, start):
    ship = "def task_ship():\n    return {'actions': None, 'task_dep': ['eval']}\n"
    box.write("dodo.py", f"from ratchet_tasks import DOIT_CONFIG, task_eval\n{ship}")
    box.feature(scenario(TITLE, "@id:pay"), file="меню")
    box.write(".ratchet/evals/fixtures/café/menu.txt", "thé")
    check = 'echo "$RATCHET_SCENARIO, à $(cat menu.txt) $INHERITED $PYTHONUTF8"'
    box.spec({"features/меню#pay": command(check, f"contains:{TITLE}, à thé née 0", fixture="café")})
    box.env |= ASCII_LOCALE | {"INHERITED": "née"}
    called = box.call(*start.split())
    assert called.status == 0, called.output
    assert box.report().verdicts == {"pay": "pass"}
    assert "case:features/меню#pay" in box.call("doit", "list", "--all").stdout


@pytest.mark.parametrize("line", ["import ratchet_tasks.cli.main", "from ratchet_tasks import task_eval"])
def test_windows_is_pointed_to_wsl(box, line):
    assert "WSL" in box.call(sys.executable, "-c", f"import sys; sys.platform = 'win32'; {line}").refusal


def test_a_low_limit_on_open_files_is_raised(box):
    meeting = "touch $OUT/$$; until [ $(ls $OUT | wc -l) = 24 ]; do sleep 0.1; done"
    box.cases(**{f"c{number}": command(meeting, timeoutMs=20_000) for number in range(24)})
    assert box.call("bash", "-c", "ulimit -Sn 48; ratchet eval run -j 24").status == 0
