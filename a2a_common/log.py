"""The project's log, and the functions that make other people's text safe to show.

Such text can hold a secret, a line break that fakes a line of the log, or a control code that
a terminal would obey.
"""

import logging
import os
import re
from traceback import format_tb

HIDDEN = "***"
SECRET_SETTINGS = ("A2A_TOKEN", "OPENAI_API_KEY")
MAX_TRACEBACK_LINE = 500  # enough for a long path

_UNSAFE_CHARACTER = re.compile(
    r"""
      [\x00-\x08\x0a-\x1f\x7f-\x9f]   # control codes and line breaks, but not the tab
    | [\u2028-\u202e\u2066-\u2069]    # more line breaks, and marks that reverse the text
    | [\ud800-\udfff]                 # half of an emoji, which cannot be printed
    """,
    re.VERBOSE,
)
# A provider repeats a wrong key, or part of it, in its error.
_KEY_BY_PREFIX = re.compile(r"\bsk-[\w*-]+", re.IGNORECASE)  # sk-abc***xyz
_KEY_BY_LABEL = re.compile(r"(key: |key = |provided: )[\w*-]{8,}", re.IGNORECASE)  # key: abcd1234

_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")  # the "me:password@" in http://me:password@host
# The "?key=abc" in http://host/?key=abc. A URL with no "?" matches too. If it did not, a search
# through many URLs with no spaces between them would start again at each one, which is very slow.
_URL_QUERY = re.compile(r"(://[^?\s]*)(\?\S*)?")


def _app_has_no_logging(record: logging.LogRecord) -> bool:
    return not logging.root.handlers


# The log goes to stderr until your program sets up logging. After that, it goes only there.
_to_stderr = logging.StreamHandler()
_to_stderr.addFilter(_app_has_no_logging)
log = logging.getLogger("a2a_tutorial")
log.addHandler(_to_stderr)
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def excerpt(text: str, token: str | None = None, limit: int = 200) -> str:
    """The first `limit` characters of a text, on one line, without `token` or any other secret."""
    text = hide(text, token or "")
    for name in SECRET_SETTINGS:
        text = hide(text, os.getenv(name, ""))
    text = _KEY_BY_PREFIX.sub(HIDDEN, text)
    text = _KEY_BY_LABEL.sub(rf"\1{HIDDEN}", text)
    text = _URL_LOGIN.sub("", text)
    text = _URL_QUERY.sub(r"\1", text)

    if len(text) > limit:
        text = text[:limit] + "..."
    return printable(text)


def hide(text: str, secret: str) -> str:
    """Put stars in place of `secret`, wherever it is not just part of a longer word."""
    if not secret.strip():
        return text
    return re.sub(rf"(?<!\w){re.escape(secret.strip())}(?!\w)", HIDDEN, text)


def printable(text: str) -> str:
    r"""Spell out each unsafe character. For example, a line break becomes `\n`."""
    return _UNSAFE_CHARACTER.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def with_cause(error: Exception) -> str:
    """An error, with the raw errors behind it. Use it in your own log, and never in a reply."""
    cause = error.__cause__
    if cause is None:
        return str(error)

    providers_words = getattr(cause, "body", None)
    if providers_words:
        return f"{error} [{excerpt(repr(providers_words))}]"

    root = root_of(cause)
    if root is cause:
        return f"{error} [{excerpt(repr(cause))}]"
    return f"{error} [{excerpt(repr(cause))}, from {excerpt(repr(root))}]"


def log_traceback(where: str, error: Exception) -> None:
    """Log the lines of code that led to an error. Its text stays out, as it may hold a secret."""
    lines = "".join(format_tb(error.__traceback__)).splitlines()
    safe_lines = [excerpt(line, limit=MAX_TRACEBACK_LINE) for line in lines]
    log.error("Traceback of %s:\n%s\n%s", where, "\n".join(safe_lines), type(error).__name__)


def root_of(error: BaseException) -> BaseException:
    """The first error in a chain of errors, where each one caused the next."""
    if isinstance(error, ExceptionGroup):
        return root_of(error.exceptions[0])
    earlier = error.__cause__ or error.__context__
    if isinstance(earlier, Exception) and earlier is not error:
        return root_of(earlier)
    return error
