"""llm.py and checks.py: only tool calls, or a whole answer, come out of `ask`."""

import pytest
from helpers import ANSWER, RAW, call, calls, model_error, reply, says, wait_until
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from providers import error_in_a_list

BLOCKED = "content_filter: PROHIBITED_CONTENT"  # Gemini's words


@pytest.fixture
def llm(model, project):
    return project(OPENAI_API_KEY="key-12345").llm


def asked(llm):
    return llm.ask(llm.model, [HumanMessage("Why?")])


@pytest.mark.parametrize(
    ("sent", "status", "why"),
    [
        (says(" \n"), "empty", "no text"),
        (says(None), "empty", "no text"),
        (says("<think>Hm.</think>"), "empty", "no text"),
        (says("Otters ho", "length"), "failed", "cut off"),
        (says("Otters ho", "error"), "failed", "cut off"),
        (says("Otters ho", "insufficient_system_resource"), "failed", "cut off"),
        (says(None, "length", tool_calls=[call()]), "failed", "cut off"),
        (says("No.", "content_filter"), "rejected", "declined"),
        (says("Otters ho", BLOCKED), "rejected", "declined"),
        (reply({"choices": [{"index": 0, "finish_reason": BLOCKED}]}), "rejected", "declined"),
        (reply({"choices": [{"index": 0, "finish_reason": "stop"}]}), "empty", "no text"),
        (says("<think></think><think></think>"), "empty", "no text"),
        (says("<think></think>\n<think>Hm, I wonder"), "empty", "raw tag"),
        (says(None, refusal="No."), "rejected", "declined"),
        (says("Let me look.", "tool_calls"), "empty", "call is broken"),
        (calls(call(), call("{not json", id="call_2")), "empty", "call is broken"),
        (says('Done.\n<tool_call>{"name": "x"}</tool_call>'), "empty", "raw tag"),
        (says("Hm, maybe.</think>Yes."), "empty", "raw tag"),
        (says("<think>, unlike </think>, opens it."), "empty", "raw tag"),
        (says("<think>Hm, I wonder"), "empty", "raw tag"),
        (says("Hm.\n</think>\nYes."), "empty", "raw tag"),
        (says("<thinking>I should look at"), "empty", "raw tag"),
        (says("<thinking> is a tag. The text after </thinking> is not."), "empty", "raw tag"),
        (says("<think> opens it.</think> closes it."), "empty", "raw tag"),
        (says("<function=search>{}</function>"), "empty", "raw tag"),
        (says("<|channel|>analysis"), "empty", "raw tag"),
        (says("<｜tool▁calls▁begin｜>"), "empty", "raw tag"),
        (says("[TOOL_CALLS]search"), "empty", "raw tag"),
        (says("<think>...</think>"), "empty", "no text"),
        (says("Yes.\n<tool_call>...</tool_call>"), "empty", "raw tag"),
        (says("Yes <think>Hm...</think> it is."), "empty", "raw tag"),
        (says("Otters ho", "x" * 99), "failed", r"cut off \('x{40}'\)"),
        (says("用户在问首都。</think>巴黎。"), "empty", "raw tag"),
    ],
)
def test_a_reply_that_is_no_answer(llm, model, sent, status, why):
    model.script(sent)
    with pytest.raises(llm.A2AError, match=why) as raised:
        asked(llm)
    assert raised.value.status == status


@pytest.mark.parametrize(
    "text",
    [
        "A raw reply is `<think>Hm.</think>Yes`, and a turn opens with `<|im_start|>`.",
        "Qwen prints:\n```\n<|im_start|>\n<think>Hm.</think>\n```",
        "Qwen ends its reasoning with </think>, and opens a call with <tool_call>.",
        "Use `</think>`. " * 3000 + "Done.",
        "It reasons inside <think>...</think> tags.",
        "It calls a tool with <tool_call>…</tool_call>",
        "<think>...</think> is where it reasons.",
        r"It holds if \(0<|x-a|<\delta\).",
        "0<|x-a|<δ⇒|f(x)|>M",
        "For 1<|z|, and y>0, the mean is $<|v|>$.",
    ],
    ids=lambda text: text[:30],
)
def test_an_answer_about_tags_is_whole(llm, model, text):
    model.script(text)
    assert asked(llm).text == text


TOKENS = """
<|im_end|> <|eot_id|> <|reserved_special_token_0|> <|END_OF_TURN_TOKEN|> <|/tool_call|> <|end|>
<|tool_call> <|channel> <|"|> <|end▁of▁sentence|> <|DSML|function_calls> <｜DSML｜invoke <|fim-pad|>
"""


@pytest.mark.parametrize("token", TOKENS.split())
def test_a_special_token_is_refused(llm, token):
    with pytest.raises(llm.A2AError, match="raw tag"):
        llm.answer_in(AIMessage(f"Otters swim.{token}"))


@given(st.lists(st.sampled_from(["0", "|x|", "|x-a|", "|f(x)|", "|z_1|", r"\delta"]), min_size=2))
def test_a_chain_of_inequalities_is_an_answer(llm, terms):
    text = f"It holds if ${'<'.join(terms)}$, and $y>0$."
    assert llm.answer_in(AIMessage(text)) == text


@pytest.mark.parametrize(
    "thinking",
    ["<think>\nHm.\n</think>\n\n", "<thought>I guess.</thought>", "<think>...</think>\n"],
)
@pytest.mark.parametrize("before", ["", "<think></think>" * 2, "<think>\n\n</think>\n\n"])
def test_thinking_is_removed(llm, model, before, thinking):
    model.script(before + thinking + ANSWER)
    assert asked(llm).text == ANSWER


@given(st.lists(st.sampled_from(["<think>", "</think>", "<|", " ", "\n", "Hm.", "`"])))
def test_only_a_closed_block_at_the_start_is_ever_cut(llm, pieces):
    text = "".join(pieces).strip()
    try:
        answer = llm.answer_in(AIMessage(text))
    except llm.A2AError:
        assert "<" in text or not text
    else:
        assert text.endswith(answer)
        cut = text.removesuffix(answer).strip()
        assert not cut or (cut.startswith("<think>") and cut.endswith("</think>"))


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (reply({"error": {"code": 429, "message": "upstream is busy"}}), "upstream is busy"),
        (model_error(400, message="set enable_thinking"), "set enable_thinking"),
        (error_in_a_list("wrong key: key-12345"), "wrong key: ***"),
        (model_error(403, message="wrong key: key-12345\n"), "wrong key: ***"),
    ],
)
def test_a_providers_words_are_only_in_the_cause(model, project, sent, words):
    ours = project(OPENAI_API_KEY="key-12345")
    model.script(sent)
    with pytest.raises(ours.llm.A2AError, match=r"^the request to the model failed \(\w+\)$") as e:
        asked(ours.llm)
    shown = ours.envelope.with_cause(e.value)
    assert words in shown and "\n" not in shown and "/v1" not in shown


def test_a_key_with_a_backslash_is_hidden_too(model, project):
    ours = project(OPENAI_API_KEY=r"key\12345")
    model.script(model_error(401, message=r"wrong key\12345"))
    with pytest.raises(ours.llm.A2AError) as raised:
        asked(ours.llm)
    assert "wrong ***" in ours.envelope.with_cause(raised.value)


def test_a_cause_is_one_short_line(project):
    envelope = project().envelope
    error = envelope.A2AError("it failed")
    error.__cause__ = Exception("\n" + "x" * 1000)
    assert envelope.with_cause(error) == rf"it failed. Cause: '\n{'x' * 399}'"


def test_the_shells_key_is_not_sent_to_the_files_server(provider, project, tmp_path):
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={provider.url}/v1")
    provider.script(model_error(401))
    llm = project(OPENAI_API_KEY="openais-key").llm
    with pytest.raises(llm.A2AError, match="401.: set OPENAI_API_KEY and its URL in one place"):
        asked(llm)
    assert provider.headers[0]["authorization"] == "Bearer none"


def test_a_busy_model_is_asked_again(llm, model):
    model.script(model_error(429, message=RAW), model_error(503), ANSWER)
    assert asked(llm).text == ANSWER and len(model.requests) == 3


def test_a_model_that_does_not_answer_in_time(model, project):
    model.script(model.hang)
    llm = project(A2A_TIMEOUT="0.3").llm
    with pytest.raises(llm.A2AError, match="Timeout"):
        asked(llm)
    wait_until(lambda: len(model.requests) >= 3)  # a busy machine may read a request late
    assert len(model.requests) == 3


@pytest.mark.parametrize("key", ["finish_reason", "done_reason", "stopReason", "stop_reason"])
def test_each_model_classes_word_for_why_it_stopped(llm, key):
    """ChatOpenAI, ChatOllama, ChatBedrockConverse and ChatBedrock each use one of these keys."""
    for reason in ("END_TURN", "COMPLETE", "stop_sequence", "TOOL_CALL", None):
        llm.check_finished(AIMessage("Otters swim.", response_metadata={key: reason}))
    with pytest.raises(llm.A2AError, match="cut off"):
        llm.check_finished(AIMessage("Otters sw", response_metadata={key: "max_tokens"}))


def test_with_no_model_nothing_is_sent(project):
    llm = project().llm
    with pytest.raises(llm.A2AError, match="^no model is set up"):
        asked(llm)


def test_two_system_messages_are_sent_as_one(llm, model):
    llm.ask(llm.model, [SystemMessage("A"), SystemMessage("B"), HumanMessage("Why?")])
    assert [each["content"] for each in model.requests[0]["messages"]] == ["A\nB", "Why?"]
    assert "store" not in model.requests[0] and "temperature" not in model.requests[0]


def test_a_hint_joins_the_models_own_extra_body(llm, model):
    llm.model.extra_body = {"enable_thinking": False}
    chosen = llm.model_for({"configurable": {"model": "big", "hints": {"prompt_cache_key": "k"}}})
    llm.ask(chosen, [HumanMessage("Why?")])
    wanted = {"model": "big", "enable_thinking": False, "prompt_cache_key": "k"}
    assert wanted.items() <= model.requests[0].items()
    assert llm.model.extra_body == {"enable_thinking": False}
