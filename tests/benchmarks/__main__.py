"""Run every benchmark, or those named: python tests/benchmarks [NAME...]"""

import sys
import tempfile
from pathlib import Path

import against_pytest
import load
import loop
import models
import mutation
import other_runners
import real_suites
import reports
import scale
import web
import workloads
from rig import Project, row

MODULES = (
    real_suites,
    other_runners,
    loop,
    against_pytest,
    workloads,
    models,
    mutation,
    web,
    scale,
    reports,
    load,
)
BENCHMARKS = {function.__name__: function for module in MODULES for function in module.ALL}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}")
row("Work", "`ratchet`", "`doit`", "Reference", "Result")
row(*["---"] * 5)
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory(prefix="ratchet-benchmark-") as base:
        BENCHMARKS[name](Project(Path(base, "project")))
