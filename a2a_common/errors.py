"""The one exception for every expected failure. Its message is safe to send to a caller."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["completed", "empty", "rejected", "failed"]


@dataclass(eq=False)
class A2AError(Exception):
    message: str
    status: Status = "failed"
    http: int = 502
    retry_after: float | None = None  # seconds; None when trying again would not help
    try_plain: bool = False  # the model may yet answer a request that has no tools

    def __str__(self) -> str:
        return self.message
