"""An agent with memory loses no turn: when turns overlap, and when its server is killed."""

import asyncio
import gc
import json
import logging
import shutil
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock
from uuid import uuid4

import httpx
import pytest
from fastapi import FastAPI
from helpers import ASK, call, calls, graph_of, http, says, wait_until
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from lessons import MEMORY, SHOP, section, type_in
from processes import ROOT, listening

from a2a_demo.serving import free_port

FIELDS = "    thread_id: str | int | None = None\n    run_id: str | None = None\n"


def ask(url, message, thread_id="a", **fields):
    sent = http.post(url, json=ASK | {"message": message, "thread_id": thread_id} | fields)
    return sent.json()["message"] if sent.status_code == 200 else sent.status_code


class Agent:
    """It answers with all the questions that it has seen. `slow` waits for `released`."""

    def __init__(self):
        self.started, self.released = threading.Event(), threading.Event()

    def step(self, state):
        questions = [message.text for message in state["messages"] if message.type == "human"]
        if questions[-1] == "slow":
            self.started.set()
            assert self.released.wait(60)
        return {"messages": [AIMessage(" ".join(questions))]}

    def graph(self, kind="a checkpointer"):
        graph = graph_of(self.step, checkpointer=None if kind == "none" else InMemorySaver())
        if kind == "a function":
            return RunnableLambda(graph.ainvoke).with_config(recursion_limit=12)
        return graph.with_config(recursion_limit=12)


@pytest.fixture
def server(model, edited_project, caplog):
    caplog.set_level(logging.INFO, "uvicorn.error")
    return edited_project("    sender: str", FIELDS + "    sender: str").a2a_server


@pytest.fixture
def pool():
    with ThreadPoolExecutor(50) as pool:
        yield pool


@pytest.fixture
def agent(host, pool):  # in this order, a slow turn is released before those two wait for it
    yield (agent := Agent())
    agent.released.set()


@pytest.fixture
def serve(server, host):
    return lambda graph: host(server.make_app(graph, "mine", "Answers."))


@pytest.mark.parametrize("kind", ["a checkpointer", "a function"])
def test_a_turn_waits_only_for_its_own_thread(serve, server, agent, pool, caplog, kind):
    url, other_agent = serve(agent.graph(kind)), serve(agent.graph(kind))
    first = pool.submit(ask, url, "slow", 7)
    assert agent.started.wait(60)
    second = pool.submit(ask, url, "two", 7)
    wait_until(lambda: "asks 'two'" in caplog.text)
    assert (ask(url, "other", 8), ask(other_agent, "other", 7)) == ("other", "other")
    assert len(server.locks) >= 1

    agent.released.set()
    assert (first.result(), second.result()) == ("slow", "slow two")
    assert ask(url, "three", 7) == "slow two three"
    gc.collect()
    assert len(server.locks) == 0


@pytest.mark.parametrize(("kind", "thread_id"), [("none", "a"), ("none", None), ("plain", None)])
def test_with_no_memory_nobody_waits(serve, agent, pool, kind, thread_id):
    url = serve(agent.graph(kind) if kind == "none" else RunnableLambda(agent.step))
    pool.submit(ask, url, "slow", thread_id)
    assert agent.started.wait(60)
    assert ask(url, "two", thread_id) == "two"


def test_a_correction_after_the_caller_has_hung_up(serve, agent, pool, caplog):
    url = serve(agent.graph())
    body = json.dumps(ASK | {"message": "slow", "thread_id": "a"})
    head = f"host: localhost\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as caller:
        caller.sendall(f"POST /a2a HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        assert agent.started.wait(60)
    correction = pool.submit(ask, url, "two")
    wait_until(lambda: "asks 'two'" in caplog.text)
    assert ask(url, "other", "b") == "other"
    agent.released.set()
    assert (correction.result(), ask(url, "three")) == ("slow two", "slow two three")


@pytest.mark.parametrize("late", [0, 1])
def test_a_turn_that_is_too_late_frees_its_thread(serve, server, agent, pool, late):
    """First the turn that runs is too late, and then the turn that waits."""
    deadlines = []

    def timeout(seconds):
        deadlines.append((asyncio.get_running_loop(), asyncio.timeout(seconds)))
        return deadlines[-1][1]

    server.asyncio = mock.Mock(wraps=asyncio, timeout=timeout)
    url = serve(agent.graph())
    turns = [pool.submit(ask, url, "slow")]
    assert agent.started.wait(60)
    turns += [pool.submit(ask, url, "two") for _ in range(late)]
    wait_until(lambda: len(deadlines) == len(turns))
    loop, deadline = deadlines[late]
    loop.call_soon_threadsafe(deadline.reschedule, 0)
    assert turns[late].result() == 504
    if late:
        agent.released.set()
    assert ask(url, "three") == "slow three"


@pytest.mark.parametrize("kind", ["a checkpointer", "a function"])
@pytest.mark.parametrize("run_id", ["r-1", str(uuid4())], ids=["text", "uuid"])
def test_a_repeated_run_id_gets_its_own_answer(serve, agent, kind, run_id):
    url = serve(agent.graph(kind))
    assert [ask(url, word, run_id=run_id) for word in "123"] == ["1", "1 2", "1 2 3"]


def test_a_node_can_ask_a_helper_with_memory_twice(serve, agent):
    helper, own = agent.graph(), {"configurable": {"thread_id": "helper"}}

    def step(state):
        helper.invoke({"messages": ["one"]}, own)
        return {"messages": helper.invoke({"messages": ["two"]}, own)["messages"][-1:]}

    assert ask(serve(graph_of(step)), "Go.") == "one two"


def repeats_the_questions(request):
    return says(" ".join(each["content"] for each in request["messages"] if each["role"] == "user"))


def test_the_recipe_keeps_turns_that_come_together_in_a_mounted_app(follow, model, host, pool):
    model.script(repeats_the_questions)
    mine = FastAPI()
    mine.mount("/shop", follow(SHOP, MEMORY).shop_server.app)
    url = host(mine).replace("/a2a", "/shop/a2a")
    answers = list(pool.map(lambda n: ask(url, str(n), f"t{n % 3}"), range(15)))
    for thread in range(3):
        *kept, _ = ask(url, "last", f"t{thread}").split()
        assert sorted(map(int, kept)) == list(range(thread, 15, 3))
        assert {" ".join(kept[:count]) for count in range(1, 6)} == set(answers[thread::3])


def test_the_recipe_waits_for_a_busy_database(follow, model):
    """SQLite's own wait is five seconds, and with 300 threads at once some turns need more."""
    shop, waits = follow(SHOP, MEMORY, researcher="shop_server"), []
    saver = shop.shop_server.SaverWithoutErrors

    class Spy(saver):
        async def setup(self):
            waits.extend(await self.conn.execute_fetchall("PRAGMA busy_timeout"))
            await super().setup()

    shop.shop_server.SaverWithoutErrors = Spy
    assert ask(shop.url, "Why?") != 502 and set(waits) == {(60_000,)}


def test_the_recipe_sets_the_files_mode_before_any_turn(follow):
    """SQLite does not wait for that change, so two first turns must not race to make it."""
    follow(SHOP, MEMORY)
    with closing(sqlite3.connect("threads.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


def test_the_recipes_thread_goes_on_after_a_kill_in_a_tool(processes, model, peer, pool):
    for path in ROOT.glob("*.py"):
        shutil.copy(path, processes.folder)
    recipe = section("docs/recipes.md", SHOP) + section("docs/recipes.md", MEMORY)
    waits = f'__import__("httpx").post("{peer.url}", json={{}}, timeout=60)'
    type_in(processes.folder, recipe.replace('raise A2AError("the warehouse', f"{waits}  # "))
    peer.script(peer.hang)
    model.script("Hello.", calls(call('{"query": "13"}', "find_order")), repeats_the_questions)
    processes.warm = True

    def start():
        port = free_port()
        server = processes.start("-m", "uvicorn", "shop_server:app", "--port", port)
        return listening(server, port), f"http://127.0.0.1:{port}/a2a"

    server, url = start()
    assert ask(url, "one") == "Hello."
    killed = pool.submit(ask, url, "two")
    wait_until(lambda: peer.requests)
    processes.stop(server)
    assert isinstance(killed.exception(), httpx.TransportError)

    answer = ask(start()[1], "three")  # the killed turn may or may not have been saved
    assert answer in ("one two three", "one three") and len(peer.requests) == 1
    assert model.requests[-1]["messages"][1]["content"] == "Hello."
