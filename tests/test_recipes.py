"""Each recipe in docs/recipes.md works on a copy of the project, with the README's request."""

import io
import json
import re
import shlex
import sys
from collections import Counter
from datetime import date
from unittest import mock

import pytest
from fastapi.testclient import TestClient
from helpers import ASK, BRIEF, call, calls, http, model_error, reply, run_file, says
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from lessons import (
    MEMORY,
    PORTS,
    REQUEST,
    SAMPLE_BRIEF,
    SHOP,
    blocks_under,
    section,
    shows,
    type_in,
)
from processes import ROOT
from providers import Provider, deepseek, error_in_a_list, gemini, output_message, response


def texts(mine, request=REQUEST):
    """The tools' results, and then the brief."""
    messages = mine.writer_agent.writer_app.invoke({"messages": [request]})["messages"]
    return [message.text for message in messages[2:]]


def test_a_second_agent(follow):
    mine = follow("A second agent", others=["critic_server"])
    facts, opinion, brief = texts(mine)
    assert facts.startswith("LangGraph is") and "weak point" in opinion and "But" in brief


def test_a_critic_alone_is_no_research(follow, model):
    mine = follow("A second agent", others=["critic_server"])
    model.script(calls(call(name="call_critic")), "Too wet.", BRIEF)
    with pytest.raises(mine.writer_agent.NoResearchError, match="no call for research"):
        texts(mine)


def test_an_agent_that_you_can_do_without(follow, model, caplog):
    mine = follow("A second agent", "An agent that you can do without")
    mine.writer_tools.WAITS = ()
    critic = call(name="call_critic", id="call_2")
    model.script(calls(call(), critic), "Otters swim.", BRIEF, calls(critic), BRIEF)
    facts, opinion, brief = texts(mine)
    assert (facts, brief) == ("Otters swim.", BRIEF) and "did not answer" in opinion
    assert "Cannot reach the critic" in caplog.text
    with pytest.raises(mine.writer_agent.NoResearchError, match="no call for research"):
        texts(mine)


def test_the_writer_as_a_server(follow):
    url = follow("The writer as a server", others=["writer_server"]).urls["writer_server"]
    assert http.post(url, json=ASK | {"message": REQUEST}).json()["message"] == SAMPLE_BRIEF


@pytest.mark.parametrize("order", [list, reversed])
def test_the_recipes_can_be_stacked(follow, tmp_path, order):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/langgraph.md").write_text("We chose it in May.")
    page = (ROOT / "docs/recipes.md").read_text("utf-8")
    headings = [h for h in re.findall(r"(?m)^## (.*)", page) if h != "Another model class"]
    mine = follow(*order(headings), "An agent that you can do without", MEMORY, others=PORTS)

    config = {"configurable": {"region": "eu"}}
    result = mine.writer_agent.writer_app.invoke({"messages": [REQUEST]}, config)
    found = Counter(message.text[:12] for message in result["messages"][2:-1])
    assert found == {"We chose it ": 31, "We use LangG": 1, "Its weak poi": 1}
    assert len(mine.writer_agent.SOURCES) == 32 and "call_critic" not in mine.writer_agent.SOURCES


def test_thirty_agents_answer_behind_one_token(follow):
    mine = follow("Thirty agents", others=["team_server"], A2A_TOKEN="s3cret")
    *answers, brief = texts(mine)
    assert [text[:12] for text in answers] == ["LangGraph is"] * 31 and brief == SAMPLE_BRIEF

    url = mine.urls["team_server"].replace("/a2a", "/expert29/a2a")
    assert http.post(url, json=ASK).status_code == 401
    assert http.get(url, headers={"authorization": "Bearer s3cret"}).json()["name"] == "expert29"
    mine.team_server.app.get("/a2a/notes")(lambda: "private")
    assert http.get(mine.urls["team_server"] + "/notes").status_code == 401


def test_a_researcher_that_searches(follow, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/langgraph.md").write_text("We chose it in May.", "utf-8-sig")
    mine = follow("A researcher that searches")
    assert texts(mine)[0] == "We chose it in May. (Files: langgraph.md)"
    with pytest.raises(mine.writer_agent.NoResearchError, match="notes have nothing on that"):
        texts(mine, "Write a brief on FastAPI.")


def test_a_tool_of_your_own(follow):
    mine = follow("A tool of your own")
    assert texts(mine)[-1].endswith(" We use LangGraph 1.3.")
    with pytest.raises(mine.envelope.A2AError, match="has only LangGraph"):
        texts(mine, "Write a brief on FastAPI.")


def test_one_source_is_enough(follow, model):
    model.script(calls(call('{"query": "LangGraph?"}', "our_versions")), BRIEF)
    assert texts(follow("A tool of your own")) == ["We use LangGraph 1.3.", BRIEF]


@pytest.fixture
def chat(follow, monkeypatch, capsys, tmp_path):
    """Types these lines into the chat. Gives what it printed, and its error."""

    def run(*lines, **env):
        mine = follow("A chat", **env)
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        try:
            run_file(tmp_path / "chat", mine)
        except SystemExit as stop:
            return capsys.readouterr().out.splitlines(), stop.code
        return capsys.readouterr().out.splitlines(), None

    return run


def test_a_chat_that_remembers(chat):
    shorter = SAMPLE_BRIEF.split(". ")[0] + "."
    assert chat(REQUEST, "Make it shorter.") == ([SAMPLE_BRIEF, shorter], None)


@pytest.mark.parametrize(
    ("turns", "why"),
    [
        ([says("Otters ho", "length")], "cut off"),
        (["<tool_call>{}</tool_call>"], "raw tag"),
        ([calls(call("{}")), "Invented."], "a tool failed"),
        ([model_error(401, message="wrong key-12345")], "wrong ***"),
        ([error_in_a_list("wrong key-12345")], "wrong ***"),
    ],
)
def test_the_chat_checks_before_it_prints(chat, model, turns, why):
    model.script(*turns)
    printed, error = chat("Otters?", OPENAI_API_KEY="key-12345")
    assert printed == [] and why in error and "key-12345" not in error


def test_the_chat_goes_on_in_a_thread_with_an_old_failure(chat, model, monkeypatch):
    kept = InMemorySaver()
    monkeypatch.setattr("langgraph.checkpoint.memory.InMemorySaver", lambda: kept)
    model.script(calls(call("{}")), "Invented.", "You are welcome.")
    assert "a tool failed" in chat("Otters?")[1]
    assert chat("Thanks.") == (["You are welcome."], None)


@pytest.mark.parametrize("imitation", [gemini, deepseek])
def test_the_chat_sends_a_providers_fields_back(chat, imitation):
    with Provider(imitation) as hosted:
        hosted.script(calls(), "Otters swim.", BRIEF, "Shorter.")
        outcome = chat("Otters?", "Shorter?", OPENAI_BASE_URL=hosted.url + "/v1")
    assert outcome == ([BRIEF, "Shorter."], None)


def run_command(heading, mine, capsys):
    """Runs a recipe's `python -c` command, and compares what it prints with the page."""
    [command], [output] = (blocks_under("docs/recipes.md", heading, k) for k in ("sh", "text"))
    code = shlex.split(command)[-1].replace("http://127.0.0.1:8006/a2a", mine.url)
    with mock.patch.dict(sys.modules, writer_tools=mine.writer_tools):
        exec(code)
    printed = capsys.readouterr().out
    assert shows("START" + printed, "START" + output), printed
    return printed


def test_a_served_create_agent(follow, capsys):
    mine = follow(SHOP, researcher="shop_server")
    run_command(SHOP, mine, capsys)
    url = mine.url
    nothing = http.post(url, json=ASK | {"message": "Order 5?"})
    assert (nothing.status_code, nothing.json()["message"]) == (200, "There is no such order.")


def test_threads_stay_apart_need_an_id_and_go_on_after_a_failure(follow, caplog, capsys):
    mine = follow(SHOP, MEMORY, others=["shop_server"])
    url = mine.urls["shop_server"]
    table = section("docs/recipes.md", MEMORY)
    rows = re.findall(r"(?m)^\| (?:`(\w)`|Leave it out) \| `(.*?)` \| `(.*?)`", table)
    turns = [{"message": asked} | ({"thread_id": id} if id else {}) for id, asked, _ in rows]
    replies = [http.post(url, json=ASK | turn) for turn in turns]
    assert [each.json()["message"] for each in replies] == [answer for *_, answer in rows]
    assert [each.status_code for each in replies] == [200, 200, 502, 200, 502, 200, 200, 502]
    assert "KeyError: 'thread_id'" in caplog.text
    run_command(MEMORY, mine, capsys)


def order(number):
    return call(json.dumps({"query": str(number)}), "find_order", f"call_{number}")


@pytest.mark.parametrize("imitation", [gemini, deepseek])
def test_a_thread_goes_on_after_one_of_two_calls_failed(follow, imitation):
    with Provider(imitation) as hosted:
        hosted.script(calls(order(17), order(13)), "Hello.", "Bye.")
        url = follow(SHOP, MEMORY, researcher="shop_server", OPENAI_BASE_URL=hosted.url + "/v1").url
        codes = [http.post(url, json=ASK | {"thread_id": "a"}).status_code for _ in range(3)]
    assert codes == [502, 200, 200] and hosted.refused == []


SERVED = [
    ([SHOP], "shop_server", "find_order", {}),
    ([SHOP, MEMORY], "shop_server", "find_order", {"thread_id": "a"}),
    (["A structured answer"], "findings_server", "today", {}),
]


@pytest.fixture(params=SERVED, ids=["shop", "memory", "structured"])
def served(request, follow, model):
    """Each recipe that serves a `create_agent`. Gives its tool's name, and a way to ask it."""
    headings, server, tool, fields = request.param
    url = follow(*headings, researcher=server, A2A_MODELS="big").url
    return tool, lambda **more: http.post(url, json=ASK | fields | more)


def test_a_served_agent_has_a_cap(served, model, caplog):
    tool, ask = served
    again = [calls(call('{"query": "17"}', tool, f"call_{n}")) for n in range(20)]
    model.script(*again, model_error(400))
    assert ask().status_code == 502
    assert len(model.requests) == 6 and "Recursion limit of 12" in caplog.text


def test_a_printed_call_is_no_answer(served, model):
    tool, ask = served
    printed = f'{{"name": "{tool}", "arguments": {{"query": "17"}}}}'
    forms = [printed, f"```json\n{printed}\n```", f"[{printed}]", printed.replace(tool, "other")]
    forms += [printed.replace("arguments", "parameters"), f"<think>Hm.</think>{printed}"]
    for text in forms:
        model.script(text, '{"answer": "Invented."}')
        sent = ask()
        assert sent.status_code == 502 and "printed a call" in sent.json()["message"], text


def test_a_true_answer_is_no_printed_call(served, model):
    tool, ask = served
    thought = f'<think>No need for {tool}("17").</think>'
    data = ['{"name": "resnet50", "parameters": {"layers": 50}}', '{"order": 17, "left": true}']
    for text in [*data, thought + "It left today (Monday)."]:
        model.script(text, json.dumps({"answer": text.removeprefix(thought)}))
        sent = ask(model="big")
        assert sent.status_code == 200 and {each["model"] for each in model.requests} == {"big"}
        message = sent.json()["message"]
        answer = json.loads(message)["answer"] if tool == "today" else message
        assert answer == text.removeprefix(thought)


@pytest.mark.parametrize("tools", [[], [{"type": "web_search"}]])
def test_an_agent_with_no_tool_of_its_own_can_answer(project, tools):
    assert not project().checks.is_printed_call("Otters (all of them) swim.", tools)


def test_a_plain_function_is_not_left_unchecked(project):
    with pytest.raises(AttributeError, match="name"):
        project().checks.is_printed_call("order(17)", [order])


def test_a_structured_answer(follow):
    mine = follow("A structured answer", researcher="findings_server")
    answer, brief = texts(mine)
    assert json.loads(answer)["answer"].startswith("LangGraph is") and brief == SAMPLE_BRIEF


def test_the_structured_agent_calls_its_tool(follow, model, capsys):
    def like_ollama(request):
        """With a schema in the request, the model can write only that JSON."""
        last = request["messages"][-1]
        if "response_format" in request:
            return says(json.dumps({"answer": last["content"].partition("Answer: ")[2] or "2019"}))
        if last["role"] == "tool":
            return says(last["content"])
        return calls(call("{}", "today"), content="Let me look.")

    model.script(like_ollama)
    mine, before = follow("A structured answer", researcher="findings_server"), date.today()
    findings = json.loads(run_command("A structured answer", mine, capsys))
    assert findings["answer"] in (str(before), str(date.today()))
    schema = model.requests[-1]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["answer"]  # so the model need not invent `keywords`


def test_the_structured_agents_tool_gets_the_envelopes_fields(follow, model):
    mine = follow("A structured answer", researcher="findings_server")
    mine.findings_server.today.func = lambda: get_config()["configurable"]["sender"]
    model.script(calls(call("{}", "today")), "Yes.", '{"answer": "Yes."}')
    assert http.post(mine.url, json=ASK).status_code == 200
    assert model.requests[1]["messages"][-1]["content"] == ASK["sender"]


def test_the_structured_recipes_command_on_the_stand_in(follow, capsys):
    run_command("A structured answer", follow("A struct", researcher="findings_server"), capsys)


@pytest.mark.parametrize(
    "sent",
    [
        says('{"answer": "Ott', "length"),
        says('{"answer": "Ott"}', "error"),
        '{"answer": "Ott',
        '{"answer": " "}',
        '{"reply": "Yes."}',
        "Prose.",
    ],
)
def test_a_structured_answer_that_is_no_answer(follow, model, sent):
    model.script("Otters swim.", sent)
    url = follow("A structured answer", researcher="findings_server").url
    assert http.post(url, json=ASK).status_code == 502
    assert len(model.requests) == 2 and model.refused == []


def test_a_remark_before_a_structured_answer(follow, provider):
    remark = output_message("1", "Now I write.", phase="commentary")
    answers = ["Yes.", '{"answer": "Yes."}']
    provider.script(*[response(remark, output_message("2", text)) for text in answers])
    env = {"OPENAI_BASE_URL": provider.url + "/v1", "OPENAI_USE_RESPONSES_API": "true"}
    url = follow("A structured answer", researcher="findings_server", **env).url
    assert http.post(url, json=ASK).json()["message"] == '{"answer":"Yes.","keywords":[]}'


@pytest.mark.parametrize(
    ("heading", "server"),
    [("A second agent", "critic_server"), (SHOP, "shop_server"), ("A struct", "findings_server")],
)
def test_a_new_server_uses_the_callers_model(follow, model, heading, server):
    model.script('{"answer": "Yes."}')
    url = follow(heading, researcher=server, A2A_MODELS="big").url
    assert http.post(url, json=ASK | {"model": "big"}).status_code == 200
    assert model.requests[0]["model"] == "big"


@pytest.fixture(params=[[SHOP], [SHOP, MEMORY]], ids=["shop", "memory"])
def shop_with(request, follow, model):
    """The shop, after a user has changed its file. Gives a function that asks it."""
    imports = """from langchain.agents.middleware import ModelFallbackMiddleware
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
ORDERS = """

    def start(change):
        changes = [("ORDERS = ", imports), change]
        mine = follow(*request.param, researcher="shop_server", changes=changes, A2A_MODELS="big")
        thread = {"thread_id": "a"} if MEMORY in request.param else {}
        return lambda **fields: http.post(mine.url, json=ASK | thread | fields)

    return start


def own_model(server):
    return (
        f'ChatOpenAI(base_url="{server.url}/v1", api_key="-", model="own", extra_body={{"k": 1}})'
    )


def test_the_shops_own_model_answers_with_the_callers_choices(shop_with, model, provider):
    ask = shop_with(("create_agent(model", f"create_agent({own_model(provider)}"))
    provider.script(says("Mine."))
    choices = [{}, {"model": "big"}, {"hints": {"prompt_cache_key": "c"}}, {}]
    assert [ask(**each).json()["message"] for each in choices] == ["Mine."] * 4
    seen = [(each["model"], each.get("prompt_cache_key"), each["k"]) for each in provider.requests]
    assert seen == [("own", None, 1), ("big", None, 1), ("own", "c", 1), ("own", None, 1)]
    assert model.requests == []


def test_the_shops_own_model_of_another_class(shop_with, model, provider):
    own = f'ChatOllama(base_url="{provider.url}", model="own")'
    ask = shop_with(("create_agent(model", f"create_agent({own}"))
    provider.script(ollama_says("Mine."))
    assert ask().json()["message"] == "Mine."
    assert ask(model="big").status_code == ask(hints={"provider": "x"}).status_code == 422
    assert len(provider.requests) == 1 and model.requests == []


@pytest.mark.parametrize(
    ("order", "backups_name"), [("callers_model, %s", "own"), ("%s, callers_model", "big")]
)
def test_a_fallback_asks_its_backup(shop_with, model, provider, order, backups_name):
    """The recipe puts it after `callers_model`, so that the backup keeps its own name."""
    fallback = f"ModelFallbackMiddleware({own_model(provider)})"
    ask = shop_with(("[callers_model", "[" + order % fallback))
    model.script(model_error(400))
    provider.script(says("Backup."))
    assert [ask().json()["message"], ask(model="big").json()["message"]] == ["Backup."] * 2
    assert [each["model"] for each in provider.requests] == ["own", backups_name]


def test_a_structured_answer_after_a_failed_call(follow, model):
    model.script(calls(call(name="no_such_tool")), '{"answer": "Invented."}')
    sent = http.post(follow("A structured answer", researcher="findings_server").url, json=ASK)
    assert sent.status_code == 502 and sent.json()["message"].startswith("a tool failed")


def test_the_critic_has_a_cap(follow, model):
    critic = follow("A second agent").critic_server
    assert critic.critic_app.config["recursion_limit"] == 25


def ollama_says(text, cut=False):
    wanted = [{"function": {"name": "call_researcher", "arguments": {"query": "Otters?"}}}]
    message = {"role": "assistant", "content": text, "tool_calls": [] if text else wanted}
    return reply({"message": message, "done": True, "done_reason": "length" if cut else "stop"})


def claude_says(text, cut=False):
    wanted = {"type": "tool_use", "id": "1", "name": "call_researcher", "input": {"query": "?"}}
    block, reason = ({"type": "text", "text": text}, "end_turn") if text else (wanted, "tool_use")
    about = {"id": "1", "model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}
    return reply(about | {"content": [block], "stop_reason": "max_tokens" if cut else reason})


@pytest.mark.parametrize(("name", "it_says"), [("Ollama", ollama_says), ("Anthropic", claude_says)])
def test_another_model_class(follow, provider, monkeypatch, name, it_says):
    monkeypatch.delenv("OPENAI_BASE_URL")
    env = {"OLLAMA_HOST": provider.url, "ANTHROPIC_API_URL": provider.url, "ANTHROPIC_API_KEY": "k"}
    mine = follow("Another model", maker=name, **env)
    provider.script(it_says(""), it_says("Otters swim."), it_says(BRIEF), it_says("Ott", cut=True))
    assert texts(mine) == ["Otters swim.", BRIEF]
    assert "cut off" in http.post(mine.url, json=ASK).json()["message"]
    assert http.post(mine.url, json=ASK | {"hints": {"provider": "x"}}).status_code == 422


def test_a_new_field_passes_through_two_calls(follow, model):
    mine = follow("A new field", "The writer as a server", others=["writer_server"])
    model.script(calls(), "Otters swim.", BRIEF, calls())
    url = mine.urls["writer_server"]
    assert http.post(url, json=ASK | {"region": "asia"}).json()["message"] == BRIEF
    assert model.requests[1]["messages"][0]["content"].startswith("Region: asia")
    assert "Region" not in str(model.requests[2])
    assert "rejected: 'the request has no region'" in http.post(url, json=ASK).json()["message"]


def test_the_command_line_sets_the_new_field(follow, model, monkeypatch):
    command = follow("A new field").run_writer
    command.set_up_terminal = lambda: None  # it would change this process
    monkeypatch.setattr(sys, "argv", ["run_writer.py"])
    model.script(calls(), "Otters swim.", BRIEF)
    assert command.main() == 0 and "Region: eu" in str(model.requests[1])


def test_the_writer_inside_your_app(follow, model, caplog):
    caplog.set_level("INFO", "a2a_tutorial")
    client = TestClient(follow("The writer inside").my_app.app)
    model.script(calls(), "Otters swim.", BRIEF, calls(), "Yes.", model_error(401, message="mine"))
    assert client.post("/brief", params={"topic": REQUEST}).json() == {"brief": BRIEF}
    assert client.post("/brief", params={"topic": " "}).status_code == 422

    failed = client.post("/brief?topic=otters")
    *_, asked, logged = caplog.messages
    assert failed.status_code == 502 and "mine" not in failed.text and "mine" in logged
    assert logged.split()[0] == asked.split()[0]  # the trace id


def test_the_test_file(processes, tmp_path):
    type_in(tmp_path, section("docs/recipes.md", "A test file"))
    (tmp_path / ".env").write_text("A2A_TOKEN=s3cret")
    assert "2 passed" in processes.run("-m", "pytest").out()


def test_the_references_call_of_the_writer(processes, stand_in, project, host):
    [code] = blocks_under("docs/reference.md", "The graphs", "python")
    url = host(project().a2a_server.app)
    processes.warm = True
    assert processes.run("-c", code, RESEARCHER_URL=url).out() == SAMPLE_BRIEF + "\n"
    capped = processes.run("-c", code, RESEARCHER_URL=url, OPENAI_MODEL="stand-in-loop")
    assert capped.err().startswith("error: 5 rounds") and (capped.returncode, capped.out()) == (
        1,
        "",
    )


def test_langgraph_json_names_both_graphs_and_leaves_the_dot_env_to_us(project):
    ours, file = project(), json.loads((ROOT / "langgraph.json").read_text("utf-8"))
    for name, place in file["graphs"].items():
        module, graph = place.removeprefix("./").split(".py:")
        assert getattr(getattr(ours, module), graph).get_graph().nodes.keys() > {"__start__"}, name
    assert list(file["graphs"]) == ["researcher", "writer"]
    assert "env" not in file  # it would mix the file's server with the shell's key
