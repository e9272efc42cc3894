"""`ask`, and the writer, as people call them with inputs and models of their own."""

import asyncio

import pytest
from helpers import ANSWER, BRIEF, calls, model_error
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from pydantic import BaseModel

from a2a_common.errors import A2AError
from a2a_common.model import ask, chat_model
from a2a_common.research import build_writer

REQUEST = {"messages": ["Write on otters."]}


@pytest.mark.parametrize(
    "messages",
    [
        [("user", "Hi")],
        [{"role": "user", "content": "Hi"}],
        ["Hi"],
        "Hi",
        ChatPromptTemplate([("user", "{word}")]).invoke({"word": "Hi"}),
    ],
    ids=["a tuple", "a dict", "a text in a list", "a text", "a prompt"],
)
def test_it_takes_what_a_model_takes(model, messages):
    assert asyncio.run(ask(chat_model(), messages)).text == ANSWER
    assert [sent["messages"] for sent in model.requests] == [[{"role": "user", "content": "Hi"}]]


class Animal(BaseModel):
    name: str


@pytest.mark.parametrize(
    "wrap",
    [
        lambda llm: llm.with_structured_output(Animal),
        lambda llm: llm.with_structured_output(Animal, include_raw=True),
        lambda llm: llm | StrOutputParser(),
    ],
    ids=["structured", "with the raw reply", "a parser"],
)
def test_it_needs_a_chat_reply(model, wrap):
    model.script('{"name": "otter"}')
    with pytest.raises(A2AError, match="^`ask` needs a chat reply"):
        asyncio.run(ask(wrap(chat_model()), "Which animal?"))


@pytest.mark.parametrize("code", ["invalid_prompt", "bio_policy", "cyber_policy"])
def test_a_refused_prompt_is_sent_once(model, peer, tool, make_writer, code):
    model.script(model_error(400, code))
    with pytest.raises(A2AError, match="declined") as raised:
        make_writer([tool]).invoke(REQUEST)
    assert (raised.value.status, len(model.requests), peer.requests) == ("rejected", 1, [])


def test_the_docs_limit_on_tokens_reaches_each_request(model, tool):
    model.script(calls(), BRIEF)
    build_writer([tool], model=chat_model().bind(max_tokens=1000)).invoke(REQUEST)
    assert [sent["max_completion_tokens"] for sent in model.requests] == [1000, 1000]
