"""Printing a report, and writing it to the files that the flags name."""

import os
from pathlib import Path

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.report import text
from ratchet_tasks.store import documents, history
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.console import OUT, show, wants_colour
from ratchet_tasks.system.errors import Refusal, describe
from ratchet_tasks.system.files import MIB, write_atomic
from ratchet_tasks.verdict.report import EXIT_STATUS, Report
from ratchet_tasks.verdict.run import Problem

_FORMATS = ("junit", "markdown", "html")
_RUNS_IN_CHART, _BYTES_IN_CHART = 20, 100 * MIB


def checked_report_files(options: Options) -> dict[str, Path]:
    """Refuses, before any work is done, a path that can't be a file."""
    files = {name: options.cwd / typed for name in _FORMATS if (typed := getattr(options, name))}
    for name, file in files.items():
        if file.is_dir() or any(folder.is_file() for folder in file.parents):
            raise Refusal(f"--{name}: {getattr(options, name)} can't be a file. Give another path.")
    return files


def publish(report: Report, project: Project, options: Options) -> int:
    """Returns the exit status."""
    history.add_history(report, project)
    _write_all(report, project, checked_report_files(options))
    show(OUT, documents.encode(report) if options.json else text.render(report, colour=wants_colour(OUT)))
    return EXIT_STATUS[report.status]


def _write_all(report: Report, project: Project, files: dict[str, Path]) -> None:
    """A file that can't be written is an error of the run, so the others are written again to say so."""
    for name, file in files.items():
        try:
            _write(file, _render(name, report, project).encode(errors="replace"))
        except OSError as error:
            report.errors.append(Problem(f"--{name}", f"The report can't be written: {describe(error)}."))
            report.status = "fail" if report.status == "fail" else "incomplete"
            _write_all(report, project, {other: path for other, path in files.items() if other != name})
            return


def _render(name: str, report: Report, project: Project) -> str:
    if name == "junit":
        from ratchet_tasks.report import junit

        return junit.render(report)
    if name == "markdown":
        from ratchet_tasks.report import markdown

        return markdown.render(report)
    from ratchet_tasks.report import html

    run_ids = history.recent(project, report.run_id, _RUNS_IN_CHART - 1, _BYTES_IN_CHART)
    past = (found for _, found in history.past_reports(project, run_ids))
    return html.render(report, project.root, (found for found in past if isinstance(found, Report)))


def _write(file: Path, data: bytes) -> None:
    # A rename would replace /dev/stdout, or a job summary that CI has mounted or linked.
    if os.path.lexists(file):
        with open(file, "wb" if file.is_file() and not file.is_relative_to("/dev") else "ab") as stream:
            stream.write(data)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(file, data, sync=False)
