"""Routes that people add to `guarded_router`."""

import functools
from contextlib import contextmanager

import pytest
from calling import failure_of
from fastapi import APIRouter, FastAPI, HTTPException, WebSocket
from fastapi.responses import JSONResponse
from fastapi.testclient import TestClient
from helpers import ASK, http, serve_app
from langchain_core.tools import tool as as_tool
from released import researcher_app
from websockets.exceptions import InvalidStatus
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


@pytest.mark.parametrize(
    "method", ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PURGE"]
)
@pytest.mark.parametrize("path", ["/own", "/inner/own", "/inner/deeper/own"])
def test_each_route_needs_the_token(router, monkeypatch, method, path):
    done, inner, deeper = [], APIRouter(), APIRouter()
    for each in (router, inner, deeper):
        each.add_api_route("/own", lambda: done.append(1), methods=[method])
    inner.include_router(deeper, prefix="/deeper")
    router.include_router(inner, prefix="/inner")

    with served(router) as url:
        send = functools.partial(http.request, method, url + path, json=ASK)
        assert send().status_code == 200  # with no A2A_TOKEN, this machine may
        monkeypatch.setenv("A2A_TOKEN", "s3cret")
        for refused in (send(), send(headers={"authorization": "Bearer wrong"})):
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        assert len(done) == 1
        assert send(headers=TOKEN).status_code == 200 and len(done) == 2


@pytest.mark.parametrize("make", [guarded_router, functools.partial(a2a_router, researcher_app)])
def test_only_the_health_check_and_the_docs_are_open(monkeypatch, make):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    router, inner, mounted = make("desk", "Helps."), APIRouter(), FastAPI()
    router.get("/notes/{name}")(lambda name: "private")
    router.add_route("/plain", lambda request: JSONResponse("private"))
    inner.add_route("/inner/plain", lambda request: JSONResponse("private"))
    mounted.get("/a2a")(lambda: "private")
    router.mount("/mounted", mounted)
    router.include_router(inner)

    @router.websocket("/live")
    async def live(socket: WebSocket):
        await socket.accept()
        await socket.send_text("private")

    with served(router) as url:
        for path in ("/notes/a2a", "/plain", "/inner/plain", "/mounted/a2a"):
            assert http.get(url + path).status_code == 401, path
            assert http.get(url + path, headers=TOKEN).json() == "private"
        with pytest.raises(InvalidStatus, match="401"):
            connect(url.replace("http", "ws") + "/live")
        with connect(url.replace("http", "ws") + "/live", additional_headers=TOKEN) as socket:
            assert socket.recv() == "private"

        assert [http.get(url + path).status_code for path in ("/a2a", "/docs")] == [200, 200]
        assert http.post(url + "/on-the-app").json() == "open"  # the app is not ours


@pytest.mark.parametrize(
    ("host", "headers", "code"),
    [
        ("testclient", {}, 200),
        ("192.0.2.7", {}, 401),
        ("127.0.0.1", {"x-forwarded-for": "127.0.0.1"}, 401),
        ("127.0.0.1", {"forwarded": "for=192.0.2.7"}, 401),
    ],
)
def test_with_no_token_only_this_machine_is_answered(model, host, headers, code):
    router, app = a2a_router(researcher_app, "desk", "Helps."), FastAPI()
    router.get("/own")(lambda: "private")
    app.include_router(router)
    client = TestClient(app, client=(host, 1), headers=headers)
    for response in (client.post("/a2a", json=ASK), client.get("/own")):
        assert response.status_code == code and ("A2A_TOKEN" in response.text) == (code == 401)
    assert client.get("/a2a").status_code == 200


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
        (HTTPException(423, "wait", {"retry-after": "7"}), "rejected", "wait"),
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
        result = failure_of(
            a2a_tool("desk", url + "/a2a", "Helps.").invoke, {"query": "Refund me."}
        )
    assert paid == [1] and "HTTP 502" in result


def test_only_a_declared_field_reaches_the_config(router):
    class WithLocale(A2AMessage):
        locale: str = "en"

    @router.post("/a2a")
    async def answer(request: WithLocale) -> dict:
        return run_config(request)["configurable"]

    sent = ASK | {"trace_id": "t-1", "locale": "de"}
    with served(router) as url:
        options = http.post(url + "/a2a", json=sent).json()
        refused = http.post(url + "/a2a", json=sent | {"thread_id": "theirs"})
    assert refused.status_code == 422 and "unknown fields: thread_id" in refused.text
    assert options.pop("thread_id")
    assert options == {"trace_id": "t-1", "locale": "de"}
