"""Turn a case file into plain data, with its decimals exact."""

import tomllib
from pathlib import Path
from typing import Any

from occproof import limits
from occproof.errors import InputError, shortened
from occproof.formats.size import refuse_too_many_listed


class Decimal(str):
    """A TOML decimal, as it was typed."""

    __slots__ = ()
    __repr__ = str.__str__


def read_text(path: Path) -> str:
    """Return a UTF-8 file within the limit on size, without its byte order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
        if len(content) > limits.FILE_BYTES:
            raise InputError(f"larger than the limit of {limits.FILE_BYTES // 2**20} MB.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def parse_toml(text: str) -> dict[str, Any]:
    refuse_too_many_listed(text)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}.{_advice(text, str(error))}") from None
    except ValueError:
        raise InputError("an integer has over 4,300 digits. Put it in quotes.") from None
    except RecursionError:
        raise InputError("its tables or arrays are nested too deeply.") from None


def _advice(text: str, message: str) -> str:
    """Quote the line that a TOML error names, with a hint at the likely slip."""
    _, found, rest = message.rpartition("(at line ")
    if not found:
        return ""
    line = text.split("\n")[int(rest.partition(",")[0]) - 1].strip()
    if any(quote in line for quote in "“”"):
        hint = ' Use straight quotes, as in "s".'
    elif "\r" in line or "\0" in line:
        hint = " Save the file as UTF-8, with LF or CRLF at the ends of lines."
    elif any(c.isspace() and not c.isascii() for c in line):
        hint = " The line holds a no-break or other special space; retype it."
    elif message.startswith(("Expected newline", "Invalid value", "Unclosed")):
        hint = ' Names, fractions and formulas go in quotes, as in "1/2".'
    elif message.startswith(("Invalid statement", "Invalid initial character")):
        hint = ' A key with other than ASCII letters, digits, _ and - goes in quotes, as in "γ".'
    else:
        hint = ""
    quotation = f" The line is: {shortened(line)}"
    return f"{quotation} —{hint}" if hint else quotation
