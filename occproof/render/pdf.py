"""Run pdflatex on a document."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

_COMMAND = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]


class TeXFailure(Exception):
    pass


def compiled(document: str) -> bytes:
    """Return the PDF, or raise `TeXFailure` with TeX's first error."""
    with TemporaryDirectory() as folder:
        Path(folder, "a.tex").write_text(document, "utf-8")
        for _ in range(2 if r"\tableofcontents" in document else 1):  # The first run writes it.
            done = subprocess.run(
                _COMMAND, cwd=folder, capture_output=True, text=True, errors="replace", check=False
            )
            if done.returncode:
                errors = (line for line in done.stdout.splitlines() if line.startswith("!"))
                raise TeXFailure(next(errors, f"exit status {done.returncode}"))
        return Path(folder, "a.pdf").read_bytes()
