"""The envelope: the one kind of message that agents send each other. Both sides check it."""

import secrets
from codecs import BOM_UTF8
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails, from_json

from .errors import A2AError, Status
from .log import excerpt

VERSION = 1
MAX_MESSAGE_LENGTH = 1_000_000
NOT_BLANK = r"\S"
TRACE_ID = r"^[A-Za-z0-9_-]{1,64}$"  # only characters that are safe in a log
ID_LENGTH = 9  # our ids also name tool calls, and some providers accept no other length


class A2AMessage(BaseModel, strict=True, extra="allow"):
    """A request to an agent, or its reply. This is not the standard A2A protocol."""

    sender: str = Field(min_length=1, max_length=64)
    message: str = Field(max_length=MAX_MESSAGE_LENGTH, pattern=NOT_BLANK)
    version: int = VERSION
    status: Status = "completed"  # in a reply: is `message` an answer, or why there is none?
    trace_id: str | None = Field(default=None, pattern=TRACE_ID)  # the same in both logs
    model: str | None = None  # in a request: which model should answer
    hints: dict[str, Any] | None = None  # in a request: options for that model's provider

    @field_validator("version")
    @classmethod
    def _same_version(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"got version {excerpt(str(version))}, but this side speaks {VERSION}")
        return version

    def as_request(self) -> dict[str, Any]:
        """The fields to send in a request."""
        return self.model_dump(exclude={"status"}, exclude_none=True)


def parse(body: bytes) -> A2AMessage:
    """Read the body of a request or a reply. Raise an `A2AError` if it is not an envelope."""
    return validate(read_json(body))


def read_json(body: bytes) -> object:
    try:
        # Some Windows programs put a BOM, three extra bytes, in front of their text.
        return from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise A2AError(f"not JSON in UTF-8 ({error})", "rejected", http=400) from None


def validate(fields: object) -> A2AMessage:
    """Make an envelope from a dict. Raise an `A2AError` that names each wrong field."""
    try:
        return A2AMessage.model_validate(fields)
    except ValidationError as error:
        raise A2AError(f"the envelope is wrong ({_faults(error)})", "rejected", http=422) from None


def _faults(error: ValidationError) -> str:
    """Each wrong field and what is wrong with it. The values stay out, as they may be private."""
    faults = []
    for fault in error.errors():
        problem = fault["msg"].replace(f"match pattern '{NOT_BLANK}'", "not be blank")
        faults.append(f"{field_of(fault)}: {problem}")
    return "; ".join(faults)


def field_of(fault: ErrorDetails) -> str:
    """The field that one of Pydantic's errors is about, or "body" if it is about all of them."""
    return str(fault["loc"][0]) if fault["loc"] else "body"


def new_id() -> str:
    """A short random id, for a trace or a tool call."""
    return secrets.token_hex()[:ID_LENGTH]
