import re
import shlex

import pytest
from helpers import HAS_TEX, ROOT, compiled

import occproof as op
from occproof.claims.terms import SIGNATURES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("cases/**/*.toml")), ids=lambda x: f"{x.parent.name}/{x.stem}"
)
def test_a_bundled_case_holds_and_its_report_stays_on_the_page(path, tmp_path):
    report = op.load(path).report()
    assert [str(result) for result in report.results if result.status != "ok"] == []
    assert report.complete
    if HAS_TEX:
        assert "Overfull \\hbox" not in compiled(report.latex(document=True), tmp_path)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{i}")
        for page in PAGES
        for i, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
        )
    ]


@pytest.mark.parametrize("block", blocks("toml"))
def test_case_files_in_the_manual(block, saved):
    case = op.load(saved(block))
    assert {result.status for result in case.check()} <= {"ok"}
    assert case.derive().complete


@pytest.mark.parametrize("block", blocks("python"))
def test_python_in_the_manual(block, capsys):
    exec(block, {})  # The examples hold their own assertions.
    assert capsys.readouterr().out


def test_the_commands_of_the_tutorial(cli, saved):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    path = saved(re.findall("```toml\n(.*?)```", page, re.S)[0])
    examples = re.findall(r"^\$ occproof (.*)\n([^$`]+)", page, re.M)
    assert examples
    for command, shown in examples:
        printed = cli(*(path if x == "gambler.toml" else x for x in shlex.split(command))).stdout
        assert set(shown.splitlines()) <= set(map(str.strip, printed.splitlines()))


def test_the_readme_quotes_the_real_derivations(saved):
    page = PAGES[0].read_text("utf-8")
    cases, quotes = (re.findall(f"```{kind}\n(.*?)```", page, re.S) for kind in ("toml", "text"))
    for case, quoted in zip(cases, quotes, strict=True):
        printed = op.load(saved(case)).derive().text()
        assert set(quoted.splitlines()) <= set(printed.splitlines())


def test_the_manual_lists_every_term_and_public_name():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [*SIGNATURES, *op.__all__]
    assert [name for name in names if f"`{name.rstrip(']')}" not in manual] == []
