"""Calls to a tool that must fail."""

import pytest

from a2a_common.errors import A2AError


def failure_of(call, *args):
    """The message of the `A2AError` that `call(*args)` must raise."""
    with pytest.raises(A2AError) as raised:
        call(*args)
    return str(raised.value)
