"""Gives a model its tools."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tools import BaseTool

# A chat model. It may be inside a wrapper, such as the one that `.with_retry()` makes.
Model = Runnable[LanguageModelInput, BaseMessage]
# LangChain accepts a plain function wherever it accepts a tool.
Tools = Sequence[BaseTool | Callable[..., Any]]


def with_tools(model: Model, tools: Tools) -> Model:
    """The same as `model.bind_tools(tools)`."""
    return cast(BaseChatModel, model).bind_tools(tools)


def unwrapped(model: Model) -> Model:
    """The model inside the wrappers that `.bind_tools()`, `.with_retry()` and the like make."""
    while isinstance(model, RunnableBindingBase):
        model = model.bound
    return model


def names_of(tools: Tools) -> set[str]:
    """A tool has a `name`, and a plain function has a `__name__`."""
    return {getattr(tool, "name", None) or getattr(tool, "__name__", "") for tool in tools}
