"""In the memory recipe, a turn that fails harms no later one."""

import asyncio
import inspect
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest import mock
from uuid import uuid4

import aiosqlite
import pytest
from helpers import ASK, call, calls, http, model_error, says
from hypothesis import given, settings
from hypothesis import strategies as st
from lessons import MEMORY, SHOP
from processes import ROOT
from providers import Provider

KEY, WITHDRAWN = "key-12345", "This request failed."
FOUND = "Order 17 left on Monday. It will arrive on Friday."
NO_RESULT = "This call gave no result. It may still have acted."


def orders(*queries):
    """A reply that calls the shop's tool. A query that is not text gives the model an error."""
    arguments = [json.dumps({"query": query}) for query in queries]
    return calls(*[call(each, "find_order", uuid4().hex) for each in arguments])


def texts(request, *roles):
    messages = [each for each in request["messages"] if each["role"] in roles]
    return [each["content"] for each in messages if each["content"]]


class Shop:
    """The recipe's server. A test can end the deadline of its running turn."""

    def __init__(self, mine):
        self.url, self.module = mine.url, mine.shop_server
        mine.a2a_server.asyncio = mock.Mock(wraps=asyncio, timeout=self.timeout)

    def timeout(self, seconds):
        self.loop, self.deadline = asyncio.get_running_loop(), asyncio.timeout(seconds)
        return self.deadline

    def time_is_up(self):
        self.loop.call_soon_threadsafe(self.deadline.reschedule, 0)

    def ask(self, message="Where is it?", thread_id="a"):
        sent = http.post(self.url, json=ASK | {"message": message, "thread_id": thread_id})
        return sent.json()["message"] if sent.status_code == 200 else sent.status_code


@pytest.fixture
def shop_with(follow, model):
    def start(*changes, **env):
        return Shop(follow(SHOP, MEMORY, researcher="shop_server", changes=changes, **env))

    return start


def with_middleware(code):
    """The changes that add the middleware `mine` to the recipe."""
    imports = """from langchain.agents.middleware import after_model, before_model
from langchain_core.messages import HumanMessage, RemoveMessage
"""
    return ("ORDERS = ", f"{imports}{code}\nORDERS = "), ("mend_thread]", "mend_thread, mine]")


CRITIC = """
@after_model(can_jump_to=["model"])
def mine(state, runtime):
    if state["messages"][-1].text.startswith("Draft"):
        return {"messages": [HumanMessage("Try again.")], "jump_to": "model"}
"""
TRIMMER = """
@before_model
def mine(state, runtime):
    keep = 2 if state["messages"][-1].type == "tool" else 1
    return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-keep]]}
"""
GUARD = """
@after_model
def mine(state, runtime):
    if state["messages"][-1].text == "Rude.":
        raise A2AError("the answer is rude")
"""


@pytest.mark.parametrize("method", ["aput", "aput_writes"])
def test_a_save_that_stops_before_its_commit_holds_no_lock(shop_with, model, monkeypatch, method):
    """A failed turn can abandon a save at this point. The test holds one there, and looks."""
    shop, commit = shop_with(), aiosqlite.Connection.commit
    is_held, is_released = threading.Event(), threading.Event()

    async def commit_late(database):
        if not is_held.is_set() and inspect.currentframe().f_back.f_code.co_name == method:
            is_held.set()
            await asyncio.to_thread(is_released.wait, 60)
        await commit(database)

    monkeypatch.setattr(aiosqlite.Connection, "commit", commit_late)
    model.script("Hello.")
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect("threads.db", timeout=0)) as other:
        held_turn = pool.submit(shop.ask)
        try:
            assert is_held.wait(60)
            other.executescript("BEGIN IMMEDIATE; ROLLBACK")  # this raises if the file is locked
            assert shop.ask(thread_id="b") == "Hello."
        finally:
            is_released.set()
    assert held_turn.result() == "Hello."


def test_a_refused_answer_is_withdrawn_and_its_calls_stay(shop_with, model):
    shop = shop_with()
    model.script(orders("17"), "Monday.", orders(17), "Invented.", "Short.", "Bye.")
    assert [shop.ask(word) for word in "1234"] == ["Monday.", 502, "Short.", "Bye."]

    last = model.requests[-1]
    assert texts(last, "user", "assistant") == ["1", "Monday.", "2", WITHDRAWN, "3", "Short.", "4"]
    assert [each[:25] for each in texts(last, "tool")] == [FOUND[:25], "Error invoking tool 'find"]
    assert "Invented." not in str(model.requests)


def test_so_is_one_whose_turn_was_stopped_while_it_saved(shop_with, model):
    shop = shop_with()

    class Slow(shop.module.SaverWithoutErrors):
        async def aput(self, config, checkpoint, *others):
            saved = await super().aput(config, checkpoint, *others)
            if "Invented." in str(checkpoint) and len(model.requests) == 2:
                shop.time_is_up()
                await asyncio.sleep(0.05)
            return saved

    shop.module.SaverWithoutErrors = Slow
    model.script(orders(17), "Invented.", "Short.")
    assert [shop.ask(), shop.ask()] == [504, "Short."]
    assert texts(model.requests[-1], "assistant") == [WITHDRAWN]


def test_a_model_may_mend_its_call(shop_with, model):
    shop = shop_with()
    model.script(orders(17), orders("17"), "Monday.", "Short.")
    assert [shop.ask(), shop.ask()] == ["Monday.", "Short."]
    assert texts(model.requests[-1], "assistant") == ["Monday."]


def test_a_critic_may_make_the_model_try_again(shop_with, model):
    shop = shop_with(*with_middleware(CRITIC))
    model.script(orders(17), "Draft.", orders("17"), "Monday.", "Short.")
    assert [shop.ask(), shop.ask()] == ["Monday.", "Short."]
    assert texts(model.requests[-1], "assistant") == ["Draft.", "Monday."]


@pytest.mark.parametrize(
    ("middleware", "replies", "withdrawn"),
    [
        (CRITIC, [orders(17), "Draft.", "Invented."], 2),
        (CRITIC, [orders(17), "Draft.", model_error(400)], 1),
        (CRITIC, ["Draft."], 6),
        (GUARD, ["Rude."], 1),
        (TRIMMER, [orders(17), "Invented."], 0),
    ],
    ids=["a draft", "a draft and an error", "the cap", "a guard", "a trimmed history"],
)
def test_no_answer_of_a_failed_turn_stays(shop_with, model, middleware, replies, withdrawn):
    shop = shop_with(*with_middleware(middleware))
    model.script(*replies)
    assert shop.ask() == 502
    model.script("Short.")
    assert shop.ask() == "Short."
    assert texts(model.requests[0], "assistant") == [WITHDRAWN] * withdrawn


def test_each_thread_keeps_exactly_the_answers_that_were_sent(shop_with, model):
    shop = shop_with()
    turns = {
        "chats": ([], True),
        "looks": ([["17"]], True),
        "mends": ([[17], ["17"]], True),
        "invents": ([["17", 17]], False),
        "raises": ([["17", "13"]], False),
    }

    @settings(max_examples=settings().max_examples // 5)
    @given(st.lists(st.sampled_from(list(turns)), min_size=1, max_size=4))
    def check(kinds):
        thread_id, sent = uuid4().hex, []
        for number, kind in enumerate(kinds):
            rounds, works = turns[kind]
            answer = f"Answer {number}."
            model.script(*[orders(*each) for each in rounds], answer)
            assert shop.ask(kind, thread_id) == (answer if works else 502)
            sent += [answer] * works

        model.script("Bye.")
        assert shop.ask("last", thread_id) == "Bye."
        assert [each for each in texts(model.requests[0], "assistant") if each != WITHDRAWN] == sent
        assert texts(model.requests[0], "user") == [*kinds, "last"]

    check()


@pytest.mark.parametrize("first", [orders("13"), model_error(401, message=f"wrong key: {KEY}")])
def test_the_file_holds_no_exceptions_text(shop_with, model, caplog, first):
    raises = ('A2AError("the warehouse does not answer")', f'OSError("wrong key: {KEY}")')
    shop = shop_with(raises, OPENAI_API_KEY=KEY)
    model.script(first, "Hello.")
    assert [shop.ask("Stored?"), shop.ask()] == [502, "Hello."] and "wrong key: ***" in caplog.text
    stored = b"".join(path.read_bytes() for path in Path().glob("threads.db*"))
    assert b"Stored?" in stored and b"wrong key" not in stored


def thinks(message):
    """Like DeepSeek, it wants each reply's reasoning back. It does not compare that to the text."""
    return message | {"reasoning_content": "thoughts"}


@pytest.mark.parametrize(
    "failure", ["raises", "invents", "model fails", "cut off", "prints", "cap", "deadline"]
)
def test_a_thread_on_deepseek_goes_on(shop_with, failure):
    def too_slow(request):
        shop.time_is_up()
        return hosted.hang(request)

    replies = {
        "raises": [orders("17", "13")],
        "invents": [orders(17), "Invented."],
        "model fails": [orders("17"), model_error(400)],
        "cut off": [says("Half an", "length")],
        "prints": ['find_order(query="17")'],
        "cap": [lambda request: orders("17")],
        "deadline": [orders("17"), too_slow],
    }
    with Provider(thinks) as hosted:
        shop = shop_with(OPENAI_BASE_URL=hosted.url + "/v1")
        hosted.script("Hello.", *replies[failure])
        assert [shop.ask(), shop.ask()] == ["Hello.", 504 if failure == "deadline" else 502]
        hosted.script(orders("17"), "Monday.", "Bye.")
        assert [shop.ask(), shop.ask()] == ["Monday.", "Bye."] and hosted.refused == []

    answers = texts(hosted.requests[-1], "assistant")
    assert [each for each in answers if each != WITHDRAWN] == ["Hello.", "Monday."]


FIRST_TURN = ["Where is order 17?", None, FOUND, "It left on Monday."]


@pytest.mark.parametrize(
    ("thread_id", "failed_turn"),
    [
        ("finished", []),
        ("raised", ["And the other one?", None, NO_RESULT]),
        ("refused", ["And the other one?", None, mock.ANY, WITHDRAWN]),
        ("model_failed", ["And the other one?"]),
    ],
)
def test_a_file_of_version_1_opens_whole_and_goes_on(shop_with, model, thread_id, failed_turn):
    with closing(sqlite3.connect(":memory:")) as old, closing(sqlite3.connect("threads.db")) as new:
        old.executescript((ROOT / "tests/stored/memory_v1.sql").read_text("utf-8"))
        old.backup(new)
        saves = set(old.execute("SELECT * FROM checkpoints"))
    shop = shop_with()
    model.script("Short.", "Bye.")
    assert [shop.ask(word, thread_id) for word in "12"] == ["Short.", "Bye."]

    seen = [message["content"] for message in model.requests[-1]["messages"]]
    assert seen == [*FIRST_TURN, *failed_turn, "1", "Short.", "2"]
    with closing(sqlite3.connect("threads.db")) as database:
        assert saves < set(database.execute("SELECT * FROM checkpoints"))
