"""Reads a request from the command line, and prints a brief there."""

import io
import re
import sys
from argparse import ArgumentTypeError

from .log import printable

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def request_text(argument: str) -> str:
    """An argparse `type` that refuses a request with no text, or with bytes that are not text."""
    has_bad_bytes = argument.encode(errors="ignore").decode() != argument
    if has_bad_bytes or not argument.strip():
        raise ArgumentTypeError("the request is blank or not in UTF-8: type it again")
    return argument


def print_brief(brief: str, end: str = "\n") -> None:
    """Like `print`, but no control code reaches the terminal, and no character is an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal keeps its own encoding. A file or a pipe gets UTF-8.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")

    lines = [printable(line) for line in _LINE_BREAK.split(brief)]
    print("\n".join(lines), end=end, flush=True)
