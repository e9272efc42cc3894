"""The envelope: the one kind of message that the agents send each other. Both sides check it."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

import settings

Status = Literal["completed", "empty", "rejected", "failed"]
# A hint goes straight into the request to the model, so never allow a key such as "messages".
Hint = Literal["prompt_cache_key", "cache_control", "provider"]


# `strict` refuses a value of the wrong type. `extra` keeps unknown fields in `model_extra`.
class A2AMessage(BaseModel, strict=True, extra="allow"):
    sender: str = Field(min_length=1, max_length=64)
    message: str = Field(max_length=1_000_000)
    version: Literal[1] = 1  # increase it if you rename or remove a field
    status: Status = "completed"  # in a reply: is `message` an answer, or why there is none?
    trace_id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    model: str | None = None  # in a request: which model should answer
    hints: dict[Hint, Any] | None = None  # in a request: options for that model's provider

    @field_validator("message")
    @classmethod
    def not_blank(cls, message: str) -> str:
        if not message.strip():
            raise ValueError("it is blank")
        return message


class A2AError(Exception):
    """A failure that we can explain. Its message is safe to send. Its cause is only for a log."""

    def __init__(self, message: str, status: Status = "failed", http_code: int = 502) -> None:
        super().__init__(message)
        self.status = status  # for the envelope that a server sends
        self.http_code = http_code  # 502 means "a service behind this one has failed"


def with_cause(error: Exception) -> str:
    """An error, with the original exception's message. This is for a log, and never for a reply."""
    if error.__cause__ is None:
        return str(error)
    words = settings.hide_secrets(str(error.__cause__))
    return f"{error}. Cause: {words[:400]!r}"


def wrong_field(faults: Sequence[Any]) -> str:
    """The first of Pydantic's errors. The field's value stays out, because it may be private."""
    field = ".".join(str(part) for part in faults[0]["loc"]) or "body"
    return f"{field[:80]!r}: {faults[0]['msg']}"


def new_trace_id() -> str:
    """Both services print a request's trace id, so you can find that request in both logs."""
    return secrets.token_hex(4)
