"""Draws the demo for a projector: 80 columns, in colour, on stderr. Only the brief is on stdout."""

import io
import logging
import os
import re
import sys
from collections.abc import Mapping
from itertools import accumulate
from textwrap import fill
from typing import Any
from unicodedata import east_asian_width

import click

WIDTH = 79  # some terminals add an empty row after a full one
UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # control codes, and half of an emoji


def draw(line: str) -> None:
    """click leaves the colours out where stderr is no terminal."""
    click.echo(line, err=True, color=False if os.getenv("NO_COLOR") else None)


def say(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    draw(click.style(wrapped(printable(text)), fg=colour, bold=bold))


def envelope(title: str, fields: Mapping[str, Any], marks: Mapping[str, str]) -> None:
    """One field a line. `marks` has a remark for each field that the room should look at."""
    lines = [click.style(title, fg="cyan", bold=True)]
    for name, value in fields.items():
        mark = f"  <- {marks[name]}" if name in marks else ""
        shown = '""' if value == "" else value
        line = shortened(f"  {name:<9} {shown}", WIDTH - len(mark)) + mark
        lines.append(click.style(line, fg="yellow", bold=True) if mark else line)
    draw("\n".join(lines))


def brief(text: str) -> None:
    say("Brief:", bold=True)
    lines = [printable(line) for line in text.splitlines()]
    to_stdout("\n".join(map(wrapped, lines) if sys.stdout.isatty() else lines))


def to_stdout(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a file would get another encoding
        sys.stdout.reconfigure(encoding="utf-8")
    print(text, flush=True)


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey. For example, a line break becomes `\n`."""
    return UNSAFE.sub(lambda found: ascii(found[0]).strip("'"), text)


def shortened(text: str, width: int = WIDTH) -> str:
    text = printable(text[:200]) or " "
    ends = list(accumulate(1 + (east_asian_width(letter) in "WF") for letter in text))
    return text if ends[-1] <= width else text[: sum(end <= width - 3 for end in ends)] + "..."


def wrapped(text: str) -> str:
    return fill(text, WIDTH, break_on_hyphens=False)


class Notes(logging.Handler):
    """The writer's log, without its line for each question: the envelopes show those."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.funcName != "call_agent":
            say(record.getMessage(), "magenta")
