"""The project's logger, and what makes other people's text safe to show."""

import logging
import os
import re

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out line breaks and escapes, so that a terminal shows them and obeys none."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def excerpt(text: str, token: str | None = None, limit: int = 200) -> str:
    """The start of a text, on one line, without any key or token that it repeats."""
    for secret in (token, os.getenv("A2A_TOKEN"), os.getenv("OPENAI_API_KEY")):
        if secret := (secret or "").strip():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    text = re.sub(r"\bsk-[\w*-]+", "***", text)  # providers repeat part of a wrong key
    text = re.sub(r"(://)(?:[^/\s]*@)?([^?\s]*)\S*", r"\1\2", text)  # a URL's password or key
    return printable(text[:limit]) + ("..." if len(text) > limit else "")


def with_cause(error: Exception) -> str:
    """An error and the raw one behind it: for this process's log, never for a reply."""
    return f"{error} [{excerpt(repr(error.__cause__))}]" if error.__cause__ else str(error)


log = logging.getLogger("a2a_tutorial")
log.setLevel(logging.INFO)
log.addHandler(logging.StreamHandler())
log.handlers[-1].addFilter(lambda _: not logging.root.handlers)  # give way to an app's own logging
