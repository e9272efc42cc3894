"""Adds to a route's options what FastAPI shows at /docs. Nothing in this file checks anything."""

from typing import Any

from fastapi import Depends

from ..envelope import A2AMessage
from .checks import read_bearer

FAILURE_CODES = (400, 401, 415, 422, 502, 504, 508)
EXAMPLE_REQUEST = {"sender": "test", "message": "What is A2A?"}


def describe_envelope(options: dict[str, Any]) -> None:
    """Show the failures, and an example of a request."""
    for code in FAILURE_CODES:
        options["responses"].setdefault(code, {"model": A2AMessage})
    options["responses"].setdefault(413, {})  # a body that is too large gets no envelope

    example = {"requestBody": {"content": {"application/json": {"example": EXAMPLE_REQUEST}}}}
    options["openapi_extra"] = options["openapi_extra"] or example


def show_token_box(options: dict[str, Any]) -> None:
    """Let the reader type a token."""
    options["dependencies"].append(Depends(read_bearer))
