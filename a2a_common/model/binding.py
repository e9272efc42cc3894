"""Gives a model its tools, even if the model is inside a wrapper."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tools import BaseTool

from ..errors import A2AError
from .failures import RecoverableError

# A chat model. It may be inside a wrapper, such as the one that `.with_retry()` makes.
Model = Runnable[LanguageModelInput, BaseMessage]
# LangChain accepts a plain function wherever it accepts a tool.
Tools = Sequence[BaseTool | Callable[..., Any]]
# An earlier `bind_tools` leaves these on its wrapper, where they would win over our tools.
OLD_TOOL_OPTIONS = ("tools", "tool_choice")


def with_tools(model: Model, tools: Tools) -> Model:
    """Like `model.bind_tools(tools)`. A wrapper stays, and the model inside it gets the tools."""
    if isinstance(model, RunnableWithFallbacks):  # from `.with_fallbacks()`
        first = with_tools(model.runnable, tools)
        others = [with_tools(fallback, tools) for fallback in model.fallbacks]
        return model.model_copy(update={"runnable": first, "fallbacks": others})

    if isinstance(model, RunnableBindingBase):  # from `.with_retry()`, `.bind()` and the like
        inner = with_tools(model.bound, tools)
        kwargs = {key: value for key, value in model.kwargs.items() if key not in OLD_TOOL_OPTIONS}
        return model.model_copy(update={"bound": inner, "kwargs": kwargs})

    if not hasattr(model, "bind_tools"):
        raise _cannot_bind(tools)
    try:
        bound: Model = model.bind_tools(tools)
    except NotImplementedError as error:
        raise _cannot_bind(tools) from error
    return bound


def _cannot_bind(tools: Tools) -> A2AError:
    message = "the model has no working bind_tools: pass a chat model that can call tools"
    # If a model cannot call tools, the writer calls each source for it. With only one tool,
    # that loses nothing. With more, a tool that is not a source would never run.
    if len(tools) == 1:
        return RecoverableError(message)
    return A2AError(message)


def unwrapped(model: Model) -> Model:
    """The model inside the wrappers that `.bind_tools()`, `.with_retry()` and the like make."""
    while isinstance(model, RunnableBindingBase):
        model = model.bound
    return model


def names_of(tools: Tools) -> set[str]:
    """A tool has a `name`, and a plain function has a `__name__`."""
    return {getattr(tool, "name", None) or getattr(tool, "__name__", "") for tool in tools}
