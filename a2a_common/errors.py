"""Every expected failure is an `A2AError`. Its message is safe to send to a caller."""

from typing import Literal

Status = Literal["completed", "empty", "rejected", "failed"]
# Only words cross the wire, so these are looked for in other agents' replies too.
CALL_FAILED = r"A2A call failed \(\w+\): "
NO_RESEARCH = "no research, so no brief."
LOOP = "agents are calling each other in a loop"


class A2AError(Exception):
    def __init__(
        self,
        message: str,
        status: Status = "failed",
        http: int = 502,
        retry_after: float | None = None,  # seconds; None when trying again would not help
        try_plain: bool = False,  # the model may yet answer a request that has no tools
    ) -> None:
        self.args, self.message, self.status = (message,), message, status
        self.http, self.retry_after, self.try_plain = http, retry_after, try_plain


class NoResearchError(A2AError):
    """An answer would rest on no research."""
