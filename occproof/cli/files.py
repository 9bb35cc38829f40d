"""Write output files, so that a failure leaves an existing one whole."""

from contextlib import suppress
from pathlib import Path

import typer

from occproof.errors import InputError


def spare(output: Path | None, *inputs: Path) -> None:
    if output and any(output.resolve() == path.resolve() for path in inputs):
        raise InputError(f"{output}: this is the input, and it would be lost. Name another file.")


def write(path: Path | None, content: str | bytes) -> None:
    """With no path, write to standard output."""
    if path is None:
        typer.echo(content, nl=False)
        return
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, and a file's name is needed.")
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
