"""Routes that people add to `guarded_router`."""

import functools
from contextlib import contextmanager

import pytest
from fastapi import APIRouter, FastAPI, HTTPException, WebSocket
from helpers import ASK, http, serve_app
from langchain_core.tools import tool as as_tool
from released import researcher_app
from websockets.sync.client import connect

from a2a_common.client import a2a_tool
from a2a_common.envelope import A2AMessage
from a2a_common.server import a2a_router, guarded_router, run_config

TOKEN = {"authorization": "Bearer s3cret"}


@pytest.fixture
def router():
    return guarded_router("desk", "Helps.")


@contextmanager
def served(router):
    app = FastAPI()
    app.include_router(router)
    app.post("/on-the-app")(lambda: "open")
    with serve_app(app) as url:
        yield url


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "PURGE"])
@pytest.mark.parametrize("path", ["/own", "/inner/own", "/inner/deeper/own"])
def test_a_change_needs_the_token(router, monkeypatch, method, path):
    done, inner, deeper = [], APIRouter(), APIRouter()
    for each in (router, inner, deeper):
        each.add_api_route("/own", lambda: done.append(1), methods=[method])
    inner.include_router(deeper, prefix="/deeper")
    router.include_router(inner, prefix="/inner")

    with served(router) as url:
        send = functools.partial(http.request, method, url + path, json=ASK)
        assert send().status_code == 200  # with no A2A_TOKEN, anyone may
        monkeypatch.setenv("A2A_TOKEN", "s3cret")
        for refused in (send(), send(headers={"authorization": "Bearer wrong"})):
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        assert len(done) == 1
        assert send(headers=TOKEN).status_code == 200 and len(done) == 2


def test_what_only_reads_stays_open_and_so_does_the_app(router, monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    for method in ("GET", "HEAD", "OPTIONS"):
        router.add_api_route("/own", lambda: "open", methods=[method])

    @router.websocket("/live")
    async def live(socket: WebSocket):
        await socket.accept()
        await socket.send_text("open")

    with served(router) as url:
        for method in ("GET", "HEAD", "OPTIONS"):
            assert http.request(method, url + "/own").status_code == 200
        assert http.post(url + "/on-the-app").json() == "open"
        with connect(url.replace("http", "ws") + "/live") as socket:
            assert socket.recv() == "open"


def test_a_route_added_to_a2a_routers_result_stays_open(monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    router, inner = a2a_router(researcher_app, "desk", "Helps."), APIRouter()
    router.delete("/own")(lambda: "open")
    inner.post("/own")(lambda: "open")
    router.include_router(inner)
    with served(router) as url:
        assert http.delete(url + "/own").json() == http.post(url + "/own").json() == "open"
        assert http.post(url + "/a2a", json=ASK).status_code == 401


def test_the_docs_page_asks_for_the_token_where_it_is_needed(router):
    router.delete("/a2a")(lambda: None)
    with served(router) as url:
        methods = http.get(url + "/openapi.json").json()["paths"]["/a2a"]
    assert [method for method in methods if "security" in methods[method]] == ["delete"]


def words(request: A2AMessage):
    yield "word"


async def async_words(request: A2AMessage):
    yield "word"


@pytest.mark.parametrize(
    "route", [words, async_words, functools.wraps(words)(lambda request: words(request))]
)
def test_a_post_that_yields_is_refused_where_it_is_defined(router, route):
    with pytest.raises(TypeError, match="POST /a2a cannot use `yield`.*return one envelope"):
        router.post("/a2a")(route)


def test_a_get_may_still_stream(router):
    @router.get("/news")
    def news():
        yield "word"

    with served(router) as url:
        assert http.get(url + "/news").text.strip() == '"word"'


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (HTTPException(403), "rejected", "Forbidden"),
        (HTTPException(404, "no such order"), "rejected", "no such order"),
        (HTTPException(409, ""), "rejected", "no cause given"),
        (HTTPException(429, "wait", {"retry-after": "7"}), "rejected", "wait"),
        (HTTPException(501, {"needs": "a bank"}), "failed", "{'needs': 'a bank'}"),
    ],
    ids=repr,
)
def test_an_http_exception_keeps_its_code(router, logged, error, status, message):
    @router.post("/a2a")
    def answer(request: A2AMessage) -> A2AMessage:
        raise error

    with served(router) as url:
        response = http.post(url + "/a2a", json=ASK)
    assert response.status_code == error.status_code
    assert (response.json()["status"], response.json()["message"]) == (status, message)
    assert (error.headers or {}).items() <= response.headers.items()
    assert "Traceback" not in logged()


@pytest.mark.parametrize("code", [429, 503])
def test_a_route_that_says_busy_after_it_has_acted_is_not_repeated(router, code):
    paid = []

    @as_tool
    def refund() -> None:
        """Pay a refund."""
        paid.append(1)

    @router.post("/a2a")
    def answer(request: A2AMessage) -> A2AMessage:
        refund.invoke({})
        raise HTTPException(code)

    with served(router) as url:
        result = a2a_tool("desk", url + "/a2a", "Helps.").invoke({"query": "Refund me."})
    assert paid == [1] and "HTTP 502" in result and "may have acted" in result


def test_only_a_declared_field_reaches_the_config(router):
    class WithLocale(A2AMessage):
        locale: str = "en"

    @router.post("/a2a")
    async def answer(request: WithLocale) -> dict:
        return run_config(request)["configurable"]

    sent = ASK | {"trace_id": "t-1", "locale": "de", "thread_id": "theirs", "checkpoint_id": "1"}
    with served(router) as url:
        options = http.post(url + "/a2a", json=sent).json()
    assert options.pop("thread_id") != "theirs"
    assert options == {"trace_id": "t-1", "locale": "de"}
