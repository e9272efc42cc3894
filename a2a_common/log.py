"""What makes other people's text safe to show, in the project's log or on stdout."""

import logging
import os
import re
import sys

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
KEY = re.compile(r"(?i)\bsk-[\w*-]+|((?<=key: )|(?<=key = )|(?<=provided: ))[\w*-]{8,}")


def printable(text: str) -> str:
    """Spell out line breaks and escapes, so that a terminal shows them and obeys none."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def excerpt(text: str, token: str | None = None, limit: int = 200) -> str:
    """The start of a text, on one line, without any key or token that it repeats."""
    for secret in (token, os.getenv("A2A_TOKEN"), os.getenv("OPENAI_API_KEY")):
        if secret := (secret or "").strip():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    text = KEY.sub("***", text)  # providers repeat a wrong key, or part of it
    text = re.sub(r"(://)(?:[^/\s]*@)?([^?\s]*)\S*", r"\1\2", text)  # a URL's password or key
    return printable(text[:limit]) + ("..." if len(text) > limit else "")


def root_of(error: BaseException) -> BaseException:
    behind = error.__cause__ or error.__context__
    behind = error.exceptions[0] if isinstance(error, ExceptionGroup) else behind
    return root_of(behind) if isinstance(behind, Exception) and behind is not error else error


def with_cause(error: Exception) -> str:
    """An error and the raw ones behind it: for this process's log, never for a reply."""
    if not (cause := error.__cause__):
        return str(error)
    words = getattr(cause, "body", None)  # a provider's own
    chain = [words] if words else dict.fromkeys([cause, root_of(cause)])
    return f"{error} [{', from '.join(excerpt(repr(raw)) for raw in chain)}]"


def print_brief(brief: str, end: str = "\n") -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):  # a file or a pipe gets UTF-8
        reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    print(*map(printable, re.split(r"\r\n?|\n", brief)), sep="\n", end=end, flush=True)


log = logging.getLogger("a2a_tutorial")
log.setLevel(log.level or logging.INFO)
log.addHandler(logging.StreamHandler())
log.handlers[-1].addFilter(lambda _: not logging.root.handlers)  # give way to an app's own logging
