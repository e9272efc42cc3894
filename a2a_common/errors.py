"""Every expected failure is an `A2AError`. Its message is safe to send to a caller."""

import re
from typing import Literal

Status = Literal["completed", "empty", "rejected", "failed"]

# A failure crosses to another process as text, and that process looks for these words in it.
# If you change them, change them in both services.
CALL_FAILED = "A2A call failed"
NO_RESEARCH = "no research, so no brief."


def failed_call_text(status: Status, cause: str) -> str:
    """The message of the error that a failed call raises."""
    return f"{CALL_FAILED} ({status}): {cause}"


# Matches the text above, up to its cause.
FAILED_CALL_PATTERN = re.compile(re.escape(CALL_FAILED) + r" \(\w+\): ")


class A2AError(Exception):
    """A failure that we can explain.

    Args:
        message: The cause and the fix, in our own words.
        status: The `status` of the reply, if a server sends this error to its caller.
        http: The HTTP status code of that reply.
    """

    def __init__(self, message: str, status: Status = "failed", http: int = 502) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.http = http


class NoResearchError(A2AError):
    """There is no research to write from, or only a part of it."""
