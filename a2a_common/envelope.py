"""The one message that crosses the wire, and the one parser for both directions."""

import secrets
from codecs import BOM_UTF8
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import from_json

from .errors import A2AError, Status
from .log import excerpt, log

VERSION = 1


class A2AMessage(BaseModel, strict=True, extra="allow"):
    """A request to an agent, or its reply. This is not the standard A2A protocol."""

    sender: str = Field(min_length=1, max_length=64)
    message: str = Field(max_length=1_000_000, pattern=r"\S")
    version: int = VERSION
    status: Status = "completed"
    trace_id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    model: str | None = None
    hints: dict[str, Any] | None = None

    @field_validator("version")
    @classmethod
    def _same_version(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"got version {excerpt(str(version))}, but this side speaks {VERSION}")
        return version


def parse(raw: bytes) -> A2AMessage:
    try:
        envelope = validate(from_json(raw.removeprefix(BOM_UTF8), allow_inf_nan=False))
    except ValueError as error:
        raise A2AError(f"not JSON in UTF-8 ({error})", "rejected", 400) from None
    if unknown := ", ".join(envelope.model_extra or ()):
        log.warning("ignoring unknown envelope fields: %s", excerpt(unknown))
    return envelope


def validate(fields: object) -> A2AMessage:
    try:
        return A2AMessage.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(f"{(e['loc'] or ['body'])[0]}: {e['msg']}" for e in error.errors())
        faults = faults.replace(r"match pattern '\S'", "not be blank")  # and never the value
        raise A2AError(f"the envelope is wrong ({faults})", "rejected", 422) from None


def new_id() -> str:
    return secrets.token_hex(5)[:9]  # some providers take no other length for a call's id
