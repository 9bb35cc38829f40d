"""Follow each page of the manual as a reader would, from the top, in an empty folder.

A block is written to a file if the paragraph before it says "Save this as `FILE`", "Add this to
`FILE`" or "Replace the claims of `FILE`". The commands of a `console` block are run, and must print
what it shows. So must a `python` block, if a `text` block follows. `...` stands for any text.
"""

import doctest
import re
import shlex
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from helpers import ROOT
from markdown_it import MarkdownIt

import occproof as op
from occproof import cli
from occproof.claims.terms import SIGNATURES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HAS_STORM = find_spec("stormpy") is not None
CHECKER = Path("occproof/certificate")


class Block(NamedTuple):
    language: str
    text: str
    introduction: str


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    introduction = ""
    for token in tokens(page):
        if token.type == "inline":
            introduction = " ".join(token.content.split())
        elif token.type == "fence":
            yield Block(token.info, token.content, introduction)
            introduction = ""


def save(block):
    """Write a block where its introduction says to, and return the path."""
    told = re.search(
        r"(Save this as|Add this to|Replace the claims of) `(.+?)`", block.introduction
    )
    how, path = (told[1], Path(told[2])) if told else ("", Path(f"unnamed.{block.language}"))
    kept = ""
    if how == "Add this to":
        kept = path.read_text("utf-8") + "\n"
    elif how == "Replace the claims of":
        kept = path.read_text("utf-8").partition("[[claims]]")[0]
    path.write_text(kept + block.text, "utf-8")
    return path


def assert_shown(shown, printed):
    printed = "".join(line.rstrip() + "\n" for line in printed.splitlines())
    matches = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
    assert matches, f"The manual shows\n{shown}\nbut this is printed:\n{printed}"


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Yield a function from a command to its exit status and all that it prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")  # Long lines are broken to fit the terminal.
    shutil.copytree(ROOT / "cases", "cases")
    shutil.copytree(ROOT / CHECKER, CHECKER, ignore=shutil.ignore_patterns("finding"))

    def run(command):
        program, *arguments = shlex.split(command)
        if program == "python":
            done = subprocess.run(
                [sys.executable, *arguments], capture_output=True, encoding="utf-8", check=False
            )
            return done.returncode, done.stdout + done.stderr
        assert program == "occproof"
        monkeypatch.setattr(sys, "argv", [program, *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, "".join(capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)  # A command sets its own.
    yield run
    signal.signal(signal.SIGTERM, handler)


def follow(session, shell):
    status = None
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        if command == "echo $?":
            assert shown == f"{status}\n"
        else:
            status, printed = shell(command)
            assert_shown(shown, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_do_what_the_page_says(page, shell, capsys):
    found = list(blocks(page))
    sessions = "".join(block.text for block in found if block.language == "console")
    for block, following in zip(found, [*found[1:], None], strict=False):
        if block.language == "csv":
            assert op.Log(save(block)).counts
        elif block.language == "prism":
            save(block)
        elif block.language == "toml" and (HAS_STORM or ".prism" not in block.text):
            path = save(block)
            if f"$ occproof check {path}" not in sessions:
                case = op.load(path)
                assert [str(result) for result in case.check() if result.status != "ok"] == []
                assert str(path) in sessions or case.derive().complete
        elif block.language == "console":
            follow(block.text, shell)
        elif block.language == "python":
            exec(block.text, {})  # The examples hold their own assertions.
            printed = capsys.readouterr().out
            if following and following.language == "text":
                assert_shown(following.text, printed)


def links(page):
    for token in tokens(page):
        yield from (x.attrs["href"] for x in token.children or [] if x.type == "link_open")


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    found = tokens(page)
    headings = [found[i + 1].content for i, x in enumerate(found) if x.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_one_heading():
    headings = {page: anchors(page) for page in PAGES}
    broken = []
    for page in PAGES:
        for link in links(page):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and headings[target].count(anchor) != 1):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_every_file_of_the_project_that_is_named_exists():
    named = re.findall(r"`((?:cases|occproof|tests|notebooks)/[\w./-]*)`", whole_manual())
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def whole_manual():
    return "".join(page.read_text("utf-8") for page in PAGES)


def test_the_manual_lists_every_term_and_public_name():
    manual = whole_manual()
    names = [*SIGNATURES, *op.__all__]
    assert [name for name in names if f"`{name.rstrip(']')}" not in manual] == []


def test_the_manual_lists_every_command_and_option():
    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    commands = typer.main.get_command(cli.app).commands
    names = {f"occproof {name}" for name in commands}
    names |= {x for c in commands.values() for p in c.params for x in p.opts if x[:2] == "--"}
    assert [name for name in sorted(names) if not re.search(f"`{name}[ `]", page)] == []
