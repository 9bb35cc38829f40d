"""All work obeys the time limit, a signal ends it, and no worker is left behind."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import suppress

import psutil
import pytest
import z3
from helpers import LOOP

import occproof as op
from occproof.api.workers import Stopped, within
from occproof.progress import on_progress

HARD = "a^7 + b^7 + c^7 + d^7 + e^7 + f^7 + 1 >= 7*a*b*c*d*e*f"
HARD_CASE = "".join(f'parameters.{x} = "(0, 1)"\n' for x in "abcdef") + (
    f'{LOOP}\n[[claims]]\nthat = "{HARD}"\n'
)


@pytest.fixture
def endless(saved, tmp_path):
    """A case whose log is a pipe that nobody writes to."""
    os.mkfifo(tmp_path / "log.csv")
    return saved('[mdp]\ndiscount = "1/2"\ndata = "log.csv"', "endless.toml")


def test_a_file_that_is_not_read_in_time_does_not_stop_the_others(cli, saved, endless):
    good = saved(LOOP + '\n[[claims]]\nthat = "1 == 1"')
    done = cli("check", endless, good, "--timeout", 4, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["errors"]) == (3, [])
    assert printed["cases"][0]["claims"][0]["verdict"] == "proved"
    assert "endless.toml was not read and validated: no answer" in printed["unread"][0]


def test_export_and_count_obey_the_time_limit(cli, endless):
    for command, path in [("export", endless), ("count", endless.with_name("log.csv"))]:
        done = cli(command, path, "--timeout", 0.1)
        assert (done.returncode, done.stdout, "time limit" in done.stderr) == (3, "", True)


def test_a_workers_progress_reaches_its_parent(tmp_path):
    def work():
        on_progress.get()(0.5)
        while not (tmp_path / "0.5").exists():
            time.sleep(0.01)
        return "seen"

    token = on_progress.set(lambda share: (tmp_path / str(share)).touch())
    try:
        assert within(30, work) == "seen"
    finally:
        on_progress.reset(token)


def soon(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_time_limit_ends_what_the_worker_started(tmp_path):
    def work():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        (tmp_path / "pid").write_text(str(child.pid))
        child.wait()

    with pytest.raises(Stopped):
        within(1, work)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        assert soon(lambda: has_ended(child))


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_ends_the_command_and_its_workers(saved, number, status):
    case = saved(HARD_CASE.replace("[[claims]]", '[[claims]]\nthat = "1 == 1"\n[[claims]]'))
    command = [sys.executable, "-m", "occproof", "check", case, "--timeout", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(number)
        printed, complaints = run.communicate()
    assert (run.returncode, b"undecided" in printed, b"Traceback" in complaints) == (
        status,
        False,
        False,
    )
    assert workers
    assert soon(lambda: all(map(has_ended, workers)))


def test_ctrl_c_inside_z3_is_no_verdict(saved, monkeypatch):
    check, timer = z3.Solver.check, threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])

    def interrupted(solver):
        if timer.ident is None:
            timer.start()
        return check(solver)

    monkeypatch.setattr(z3.Solver, "check", interrupted)
    with pytest.raises(KeyboardInterrupt):
        op.load(saved(HARD_CASE)).check()
        timer.cancel()


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_lambda_in_a_script_with_no_guard(saved, method):
    script = f"""
        import multiprocessing, threading
        import occproof as op

        multiprocessing.set_start_method({method!r})
        mdp = op.MDP({{"s": {{"a1": "s", "a2": op.END}}}}, start="s", discount="1/2")

        def check(function):
            case = op.Case(mdp, {{"pi": op.from_history(function)}}, ["mu(pi, s, a2) == 1/4"])
            return case.check(timeout=60)[0].verdict.value

        print(check(lambda history: "a1" if len(history) < 7 else "a2"))
        lock = threading.Lock()
        try:
            check(lambda history: "a1" if lock.locked() else "a2")
        except op.InputError as error:
            print(error)
    """
    command = [sys.executable, saved(textwrap.dedent(script), "script.py")]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    verdict, refusal = done.stdout.splitlines()
    assert (verdict, done.stderr) == ("proved", "")
    assert refusal.startswith("the case cannot be sent to another process (cannot pickle")


def test_one_worker_serves_the_claims_of_a_file(saved, tmp_path):
    saved("[pytest]\noccproof_cases = .\noccproof_timeout = 60\n", "pytest.ini")
    saved(LOOP + '\n[[claims]]\nthat = "mu(uniform) == 4/3"' * 3)
    saved(
        "import multiprocessing\n"
        "def pytest_runtest_makereport(call):\n"
        "    if call.when == 'call':\n"
        "        print('\\nworkers', *(x.pid for x in multiprocessing.active_children()))\n"
        "def pytest_sessionfinish():\n"
        "    print('\\nleft', len(multiprocessing.active_children()))\n",
        "conftest.py",
    )
    command = [sys.executable, "-m", "pytest", "-s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    seen = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("workers")]
    assert ("3 passed" in done.stdout, "left 0" in done.stdout) == (True, True)
    assert len(seen[0]) == 1
    assert seen == [seen[0]] * 3
