"""No command loses an input or a good result, and `-o` writes where a shell would."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import LOOP

from occproof.api.case import from_text
from occproof.certificate import checker
from occproof.cli.files import require_writable, write
from occproof.errors import InputError

LOG = "episode,state,action,reward,next\n1,s,a1,0,s\n1,s,a2,1,end\n"
LEARNT = LOOP + '\n[policies.bc]\nclone = "log.csv"\n'


@pytest.mark.parametrize(
    ("command", "name", "link"),
    [
        (["sample", "bc", "-o"], "log.csv", None),
        (["export", "-o"], "copy.toml", os.link),
        (["certify", "-o"], "proof.json", os.symlink),
        (["eval", "1", "-o"], "one.tex", os.link),
        (["report", "-o"], "report.html", os.symlink),
        (["derive", "--plot"], "figure.svg", os.symlink),
    ],
)
def test_a_log_that_the_case_reads_is_not_overwritten(cli, saved, command, name, link):
    log = saved(LOG, "log.csv")
    if link:
        link(log, log.with_name(name))
    done = cli(command[0], saved(LEARNT), *command[1:], log.with_name(name))
    assert (done.returncode, "this is the input" in done.stderr) == (2, True)
    assert log.read_text() == LOG


@pytest.mark.parametrize(("expression", "value"), [("-cost", "-5"), ("-omega", "-7")])
def test_an_expression_with_a_leading_minus_names_no_file(cli, saved, expression, value):
    case = saved("parameters = { c = 3, cost = 5, omega = 7 }")
    assert cli("eval", case, expression).stdout == f"{value}\n"
    assert cli("eval", case, expression, f"-o{case}.txt").returncode == 0
    assert case.with_suffix(".toml.txt").read_text() == f"{value}\n"


def test_a_report_is_fitted_to_a_narrow_line(cli, saved):
    case = saved('parameters.x = "[0, 1]"\nclaims = [{ that = "(1 + x)^7 + 1 > 0" }]')
    rows = []
    for width in ("15cm", "4cm"):
        cli("report", case, "-o", file := case.with_name("report.tex"), "--line-width", width)
        rows.append(file.read_text().count(r"\\"))
    assert rows[0] < rows[1]


def test_a_case_in_a_folder_is_not_overwritten(cli, saved):
    case = saved(LOOP)
    case.with_name("report.tex").symlink_to(case)
    assert cli("report", case.parent, "-o", case.with_name("report.tex")).returncode == 2
    assert case.read_text() == LOOP


def test_a_model_file_is_not_overwritten(cli, saved):
    pytest.importorskip("stormpy")
    text = "mdp\nmodule m\n x : [0..1] init 0;\n [go] true -> (x'=1);\nendmodule\n"
    model = saved(text, "m.prism")
    done = cli("export", saved('[mdp]\nprism = "m.prism"\ndiscount = "1/2"'), "-o", model)
    assert "this is the input" in done.stderr
    assert model.read_text() == text


def test_a_link_and_a_mode_are_kept(saved):
    file = saved("old", "file")
    file.chmod(0o640)
    (link := file.with_name("link")).symlink_to("file")
    write(link, "new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    assert sorted(x.name for x in file.parent.iterdir()) == ["file", "link"]


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    require_writable(pipe)
    with ThreadPoolExecutor() as threads:
        read = threads.submit(pipe.read_text)
        write(pipe, "new")
        assert (read.result(), pipe.is_fifo()) == ("new", True)


def test_a_loop_of_links_is_refused(tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="cannot be written"):
        require_writable(loop)


@pytest.mark.parametrize("command", ["certify", "export", "report", "falsify"])
def test_a_missing_folder_is_noticed_first(cli, saved, tmp_path, command):
    done = cli(command, saved("nonsense"), "-o", tmp_path / "missing/out.tex")
    assert (done.returncode, "there is no folder" in done.stderr) == (2, True)


def test_a_certificate_that_is_cut_short_replaces_nothing(cli, saved):
    # The checker adds the terms one by one, in plain Python, until its steps are spent.
    case = saved(f'{LOOP}\n[[claims]]\nthat = "sum(1, i, 0, 10^12) > 0"')
    old = saved("a good certificate", "old.json")
    done = cli("certify", case, "-o", old, "--timeout", 0.3)
    assert (done.returncode, "was kept" in done.stderr) == (3, True)
    assert old.read_text() == "a good certificate"
    new = old.with_name("new.json")
    assert cli("certify", case, "-o", new, "--timeout", 0.3).returncode == 3
    assert "time limit" in json.loads(new.read_text())["not covered"][-1]["reason"]


def test_the_last_line_counts_what_is_established():
    claims = ["mu(uniform) == 4/3", "equivalent(uniform, markov(uniform))", "mu(uniform) > 0"]
    proof = from_text(LOOP + "".join(f'\n[[claims]]\nthat = "{x}"' for x in claims)).certify()

    def tally():
        return [*checker.check(proof)][-1].removeprefix("The certificate is valid. ")

    assert tally() == "Claims established: 3. Policies established: 1. Left out: 0."
    whole, gap = proof["occupancies"]["uniform"], {"not covered": "it was dropped"}
    proof["occupancies"]["uniform"] = gap
    assert tally() == "Claims established: 3. Policies established: 0. Left out: 1."
    proof["parameters"]["p"], proof["claims"] = "real", []
    proof["occupancies"]["uniform"] = {"sign of": "p", "<": whole, "==": gap, ">": whole}
    assert "Policies established: 0 (1 more only in part)." in tally()
