"""Draws the demo for a projector: 80 columns, in colour, on stderr. Only the brief is on stdout."""

import logging
import os
import sys
from collections.abc import Mapping
from itertools import accumulate
from textwrap import fill
from typing import Any
from unicodedata import east_asian_width

import click

from a2a_common.command_line import print_brief
from a2a_common.log import excerpt, printable

WIDTH = 79  # some terminals add an empty row after a full one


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
    print_brief("\n".join(map(wrapped, text.splitlines())) if sys.stdout.isatty() else text)


def shortened(text: str, width: int = WIDTH) -> str:
    text = excerpt(text)
    ends = list(accumulate(1 + (east_asian_width(letter) in "WF") for letter in text))
    return text if ends[-1] <= width else text[: sum(end <= width - 3 for end in ends)] + "..."


def wrapped(text: str) -> str:
    return fill(text, WIDTH, break_on_hyphens=False)


class Notes(logging.Handler):
    """The writer's log, without the tool's two lines for each call: the envelopes show those."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.module != "tool":
            say(record.getMessage(), "magenta")
