"""Reasoning at the start is stripped, other markup is refused, and a mention is left alone."""

import pytest
from helpers import ASK, calls, envelope, http, says
from hypothesis import given
from hypothesis import strategies as st

from a2a_common.errors import A2AError
from a2a_common.model.markup import REASONING_TAGS, strip_reasoning
from a2a_common.research import build_writer


def search(topic: str) -> str:
    """Search."""
    return "Nothing new."


@pytest.fixture
def both(researcher_url, model, peer, tool):
    """What the served researcher and the writer each make of one reply: its text or its status."""
    writer = build_writer([tool], other_tools=[search])

    def both(sent):
        model.script(sent)
        reply = http.post(researcher_url, json=ASK).json()
        answer = reply["message"] if reply["status"] == "completed" else reply["status"]
        model.script(calls(), sent)
        peer.script(envelope())
        try:
            return answer, writer.invoke({"messages": ["Why?"]})["messages"][-1].content
        except A2AError as error:
            return answer, error.status

    return both


@pytest.mark.parametrize(
    "text",
    [
        "It is not safe to show the text before `</think>` to users.",
        "It thinks first. </think> marks the end.",
        "A raw reply looks like `hm.</think>Yes` there.",
        "模型用</think>结束思考。",
        'A tool is declared as {"name": "f", "parameters": {}}, and then called.',
        "The writer calls call_researcher(query) over HTTP.",
        "call_researcher(query) sends one envelope.",
        "Use re.search(pattern, text) to find it.",
        "Qwen has a syntax of its own. <tool_call> opens each call.",
        "analysis of tides began with Newton.",
        '["tool_calls", "content"]',
        '{"model": "Llama 3", "parameters": "70B"}',
        '```json\n{"model": "Llama 3", "parameters": "70B"}\n```',
        '{"name": "llama-3", "parameters": "70B"}',
        '[{"claim": "Tides are lunar", "arguments": ["gravity"]}]',
        'Send this:\n```json\n{"name": "get_weather", "arguments": {}}\n```\nThen wait.',
        'Qwen prints:\n```\n<tool_call>\n{"name": "get_weather"}\n</tool_call>\n```',
        "The closing tag is:\n```\n</think>\n```\nIt ends the reasoning.",
        "<thinking> tags are no proof. It is a myth that text after </thinking> is right.",
        "It mentions </think> " * 2500 + "many times.",
    ],
    ids=lambda text: text[:40],
)
def test_a_mention_is_prose(both, text):
    assert both(text) == (text, text)


HARMONY = "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    "sent",
    [
        f"{HARMONY}The Moon.",
        "<|start|>assistant<|channel|>final<|message|>The Moon.",
        "<|channel>thought\nhm\n<channel|>The Moon.",
        "[THINK]hm[/THINK]The Moon.",
        "<think>Use `tides`.</think>The Moon.",
        "<think>Is `</think>` a tag?</think>The Moon.",
    ],
)
def test_reasoning_is_stripped(both, sent):
    assert both(sent) == ("The Moon.", "The Moon.")


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ('<|channel|>commentary<|message|>{"query": "x"}', "empty"),
        ('analysisLook.assistantcommentary to=functions.search json{"q": "x"}', "empty"),
        ('<think>hm</think><tool_call>{"name": "search"}</tool_call>', "empty"),
        ('{\n  "name": "search",\n  "arguments": {}\n}', "empty"),
        ('I will look that up.\n<tool_call>\n{"name": "lookup"}\n</tool_call>', "empty"),
        ('I will look that up. [TOOL_CALLS]lookup[ARGS]{"q": "x"}', "empty"),
        ('I will look that up.\n{"name": "lookup", "arguments": {"q": "x"}}', "empty"),
        ('[{"type": "function", "function": {"name": "lookup", "arguments": "{}"}}]', "empty"),
        (says("Let me look that up.", "tool_calls"), "empty"),
        ("\u200b", "empty"),
        (f"{HARMONY}The Moon.<|return|>", "empty"),
        ("analysisThey ask.assistantfinalThe Moon.", "empty"),
        ("They ask (why)</think>The Moon.", "empty"),
        ("They ask why.\n</think>\n\nThe Moon.", "empty"),
        ("They ask why. </think>\nThe Moon.", "empty"),
        ("<think>, unlike </think>, opens a block.", "empty"),
        ("<think>hm</think>Close it:\n</think>\nSo.", "empty"),
        ("<think>a</think> <thinking>b</thinking>The Moon.", "empty"),
        ("<think>hm</think>\ufeff \u2060\n", "empty"),
        (says("Half", "content_filter: RECITATION"), "rejected"),
        (says("Half", "SAFETY"), "rejected"),
        (says("Half", "model_context_window_exceeded"), "failed"),
    ],
)
def test_no_answer(both, sent, status):
    assert both(sent) == (status, status)


MARKUP = ["<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>", "<channel|>", "<|end|>"]
MARKUP += ["<|message|>", "assistantfinal", "<tool_call>", "[TOOL_CALLS]"]
MARKUP += ["<function=search>", '{"name": "search", "arguments": {}}', 'search(topic="x")']
words = st.lists(st.sampled_from(["It", "prints", "the", "tag,", "or:", "潮汐"]), min_size=1)
mention = st.builds(
    str.format,
    st.sampled_from(["{}", "`{}`", '"{}"', "({})", "**{}**"]),
    st.sampled_from(MARKUP),
)
sentence = st.builds(
    lambda before, markup, after: " ".join([*before, markup, *after]) + ".",
    words,
    mention,
    words | st.just([]),
)


@given(sentences=st.lists(sentence, min_size=1, max_size=3), gap=st.sampled_from([" ", "\n"]))
def test_any_sentence_that_mentions_markup_comes_back_whole(both, sentences, gap):
    text = gap.join(sentences)
    assert both(text) == (text, text)


@given(st.lists(st.sampled_from([*MARKUP, " ", "\n", "`", "The Moon."])).map("".join))
def test_only_a_block_at_the_very_start_is_ever_cut(text):
    answer, text = strip_reasoning(text), text.strip()
    cut = text.removesuffix(answer).strip()
    assert text.endswith(answer)
    assert not cut or any(cut.startswith(a) and cut.endswith(b) for a, b in REASONING_TAGS)
