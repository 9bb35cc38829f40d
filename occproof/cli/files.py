"""Write output files, so that no input is lost and a failure leaves an existing file whole."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import typer

from occproof.errors import InputError


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn an error of the operating system into an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def _status(path: Path) -> os.stat_result | None:
    """Return the status of the file behind any links, or None if there is none yet."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _is_standard_output(status: os.stat_result) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samestat(status, os.fstat(sys.stdout.fileno()))
    return False


def _is_stream(status: os.stat_result | None) -> bool:
    """Return whether the file is written into, as a pipe or a device is, and not replaced."""
    return status is not None and (not stat.S_ISREG(status.st_mode) or _is_standard_output(status))


def holds_something(path: Path | None) -> bool:
    """Return whether writing to `path` would replace a file that is not empty."""
    status = _status(path) if path else None
    return status is not None and not _is_stream(status) and status.st_size > 0


def require_writable(path: Path | None) -> None:
    """Refuse, before the work is done, a path to which its result could not be written."""
    if path is None:
        return
    with _writing(path):
        status = _status(path)
        if path.is_dir():
            raise InputError(f"{path}: this is a folder, and a file's name is needed.")
        if status and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot be written: it is read-only.")
        if _is_stream(status):
            return
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"{path}: cannot be written: there is no folder {folder}.")
        with _draft_in(folder):
            pass


def spare(output: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    if output is None or not output.is_file():
        return
    for path in inputs:
        if path.is_file() and path.samefile(output):
            raise InputError(
                f"{output}: this is the input {path}, and it would be lost. Name another file."
            )


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """Yield a new, empty file, and remove it unless it has been renamed."""
    draft = folder / f".occproof-{secrets.token_hex(8)}.part"
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path | None, content: str | bytes) -> None:
    """Write to a file, through any symbolic link and keeping its mode; or to standard output."""
    if path is None:
        typer.echo(content, nl=False)
        return
    data = content.encode() if isinstance(content, str) else content
    with _writing(path):
        status = _status(path)
        if status and _is_standard_output(status):
            typer.echo(data, nl=False)
        elif _is_stream(status):
            path.write_bytes(data)
        else:
            target = path.resolve()
            with _draft_in(target.parent) as draft:
                if status:
                    _copy_permissions(target, draft)
                draft.write_bytes(data)
                draft.replace(target)


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, and as far as that is allowed the group and the owner."""
    if sys.platform != "win32":
        status = source.stat()
        with suppress(PermissionError):  # Only a group of one's own may be given.
            os.chown(target, -1, status.st_gid)
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(target, status.st_uid, -1)
    shutil.copymode(source, target)
