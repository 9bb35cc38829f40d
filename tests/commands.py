"""Run a command in a process of its own, forked from one that has already imported the engines.

`cli/test_imports.py` and the tests of signals start Python afresh.
"""

import atexit
import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from occproof.cli import main

if "forkserver" in multiprocessing.get_all_start_methods():
    _CONTEXT = multiprocessing.get_context("forkserver")
    _CONTEXT.set_forkserver_preload(
        [
            *("occproof.api.case", "occproof.api.processes", "occproof.cli"),
            *("occproof.explain.dispatch", "pytest", "z3"),
        ]
    )
else:
    _CONTEXT = multiprocessing.get_context("spawn")


def _as_a_program(arguments, environment, outputs):
    multiprocessing.set_start_method(None, force=True)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(outputs, 1):
        with path.open("ab") as file:
            os.dup2(file.fileno(), number)
    sys.argv = ["occproof", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A child of `multiprocessing` would not, and pebble counts on it.


def run_command(*arguments):
    arguments = [*map(str, arguments)]
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(target=_as_a_program, args=[arguments, {**os.environ}, outputs])
        process.start()
        process.join()
        done = CompletedProcess(
            arguments, process.exitcode, *(x.read_text("utf-8") for x in outputs)
        )
    assert "Traceback" not in done.stderr
    return done
