"""Write output files, so that a failure leaves an existing one whole."""

from pathlib import Path

from occproof.errors import InputError


def write(path: Path, content: str | bytes) -> None:
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
