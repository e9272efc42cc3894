"""Every expected failure is an `A2AError`. Its message is safe to send to a caller."""

import re
from typing import Literal

Status = Literal["completed", "empty", "rejected", "failed"]

# "Too many requests" and "unavailable". With these, a server says that it has not done the work.
TRY_AGAIN_STATUSES = (429, 503)

# A failure crosses to another process as text, and that process looks for these words in it.
# If you change them, change them in both services.
CALL_FAILED = "A2A call failed"
NO_RESEARCH = "no research, so no brief."
LOOP = "agents are calling each other in a loop"


def failed_call_text(status: Status, cause: str) -> str:
    """What a tool returns in place of an answer."""
    return f"{CALL_FAILED} ({status}): {cause}"


# Matches the text above, up to its cause.
FAILED_CALL_PATTERN = re.compile(re.escape(CALL_FAILED) + r" \(\w+\): ")


class A2AError(Exception):
    """A failure that we can explain.

    Args:
        message: The cause and the fix, in our own words.
        status: The `status` of the reply, if a server sends this error to its caller.
        http: The HTTP status code of that reply.
        retry_after: The seconds that the caller should wait before it tries again.
        try_plain: Has no effect. A checkpointer passes it when it loads an error that an older
            version of this project saved.
    """

    def __init__(
        self,
        message: str,
        status: Status = "failed",
        http: int = 502,
        retry_after: float | None = None,
        try_plain: bool = False,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.http = http
        self.retry_after = retry_after
        self.try_plain = try_plain


class NoResearchError(A2AError):
    """There is no research to write from."""
