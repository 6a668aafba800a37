import shutil

import pytest
from support import require

from ratchet_tasks.runners.junit import SIZE_LIMIT

COPY = 'cp r.xml "$RATCHET_JUNIT"'
PASSES = '<testcase classname="Cart" name="pays"/>'


def test_maven_gradle_and_nextest(project):
    project.write(
        "made/TEST-a.xml",
        """<?xml version="1.0" encoding="ISO-8859-1"?>
        <testsuite name="shop.CartTest" failures="1" errors="1">
          <properties><property name="failure" value="none"/></properties>
          <testcase classname="shop.CartTest" name="pays é" time="1,200.5">
            <flakyFailure message="once"><stackTrace>x</stackTrace></flakyFailure></testcase>
          <testcase classname="shop.CartTest" name="rounds()"><failure message="off by one" type="E"
            ><![CDATA[at Cart.java:3]]></failure><rerunFailure/><system-out>printed</system-out></testcase>
          <testcase classname="shop.CartTest" name="rounds()" time="NaN"><error>NPE</error></testcase>
          <testcase classname="shop.CartTest" name="later"><skipped message="not today"/></testcase>
        </testsuite>""".encode("latin-1"),
    )
    project.write(
        "made/deep/TEST-b.xml",
        '<testsuites><testsuite name="crate"><testcase name="a::&lt;b&gt;"/></testsuite></testsuites>'.encode(
            "utf-16"
        ),
    )
    started = project.start("junit", run="cp -r made out; exit 1", reports=["out/**/TEST-*.xml"])
    assert started.error is None
    assert dict(zip(started.ids, started.verdicts.values(), strict=True)) == {
        "shop.CartTest#pays é": "pass",
        "shop.CartTest#rounds()": "fail",
        "shop.CartTest#rounds() (2)": "fail",
        "shop.CartTest#later": "skipped",
        "crate#a::<b>": "pass",
    }
    assert started.tests["rounds()"].message == "off by one\nat Cart.java:3\n\nsystem-out:\nprinted"
    assert started.tests["pays é"].duration_ms == 1_200_500


def test_nodes_own_runner(project):
    require(shutil.which("node"), "Node")
    project.write(
        "a.test.mjs",
        """
        import {describe, test} from 'node:test'
        describe('cart', () => test('adds', () => {}))
        describe('till', () => test('adds', () => { throw new Error('off by one') }))
        test('later', {todo: true}, () => { throw new Error() })
        """,
    )
    run = 'node --test --test-reporter=junit --test-reporter-destination="$RATCHET_JUNIT"'
    started = project.start("junit", run=run)
    assert started.verdicts == {"cart > adds": "pass", "till > adds": "fail", "later": "skipped"}
    assert started.error is None and "off by one" in started.tests["till > adds"].message


@pytest.mark.parametrize(
    "report, run, error, kept",
    [
        (f"<testsuite>{PASSES}<testcase na", COPY, "is cut off", 1),
        ("", COPY, "is not XML", 0),
        ("<html/>", COPY, "no JUnit report", 0),
        ("<testsuites/>", COPY, "ran no test", 0),
        (f'<testsuite errors="1">{PASSES}</testsuite>', COPY, "counts a failure", 1),
        (f"<testsuite>{PASSES}</testsuite>", f"{COPY}; exit 2", "although no test did", 1),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>', COPY, "entity", 0),
        ("", f'dd of="$RATCHET_JUNIT" bs=1 count=0 seek={SIZE_LIMIT + 1}', "past the limit of 256 MiB", 0),
        ("", "true", "wrote no report", 0),
    ],
)
def test_a_bad_report_is_an_error(project, report, run, error, kept):
    project.write("r.xml", report)
    started = project.start("junit", run=run)
    assert error in started.error and len(started.ids) == kept


def test_an_old_report_is_no_result_and_stays_in_the_project(project):
    old = project.write("out/r.xml", f"<testsuite>{PASSES}</testsuite>")
    started = project.start("junit", run="true", reports=["out/*.xml", str(old)])
    assert "wrote no report" in started.error and old.exists()


def test_a_command_that_hangs_keeps_what_it_wrote(project):
    project.write("r.xml", f"<testsuite>{PASSES}</testsuite>")
    started = project.start("junit", run=f"{COPY}; sleep 60", timeout_ms=1000)
    assert started.verdicts == {"pays": "pass"} and "timed out" in started.error
