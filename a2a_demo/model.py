"""The stand-in model: a scripted OpenAI-compatible server that needs no key."""

import argparse
import json
import re
import sys
from contextlib import suppress
from typing import Any

from a2a_demo.screen import shortened, to_stdout
from a2a_demo.script import TOPICS, Message, next_message, text_of
from a2a_demo.serving import JSON, Headers, Reply, make_server

CUT_MARK = "[cut]"  # with this in the question, it stops halfway through its answer
ECHO_PATH = "/echo"  # here it is a broken agent, which sends back whatever it gets


def respond(path: str, headers: Headers, body: bytes, show: bool = False) -> Reply:
    """Answer one request. With `show`, also print the request and the reply."""
    if path != "/v1/chat/completions":
        return refusal(404, "the stand-in only serves /v1/chat/completions")
    try:
        request = json.loads(body)
        reply, summary = reply_to(request)
        if show:
            to_stdout(transcript(request, summary))
        return reply
    except (ValueError, LookupError, TypeError, AttributeError):
        return refusal(400, "the stand-in needs JSON with a model and a user's message")


def reply_to(request: dict[str, Any]) -> tuple[Reply, str]:
    """The reply, and a summary of it."""
    if fault := history_fault(request["messages"]):
        return refusal(400, fault), f"HTTP 400: {fault}"

    # A mark counts only in a question. A tool's result may be a page that mentions one.
    last = request["messages"][-1]
    question = text_of(last) if last["role"] == "user" else ""
    message = next_message(request)
    if CUT_MARK in question and message["content"]:
        half = message["content"][: len(message["content"]) // 2]
        return completion(request, {"content": half}, "length"), f"(cut off) {half}"
    return completion(request, message), summary_of(message)


def transcript(request: dict[str, Any], reply: str) -> str:
    """A line for the request, a line for each message in it, and a line for the reply."""
    tools = [tool["function"]["name"] for tool in request.get("tools") or ()]
    lines = [f"Request for the model {request['model']}. Tools: {', '.join(tools) or 'none'}"]
    for message in request["messages"]:
        lines.append(f"  {message['role']:<10} {summary_of(message)}")
    lines.append(f"  {'-> reply':<10} {reply}")
    return "\n".join(map(shortened, lines))


def summary_of(message: Message) -> str:
    names = [call.get("function", {}).get("name", "") for call in message.get("tool_calls") or ()]
    return f"(a call to {', '.join(names)})" if names else text_of(message)


def respond_and_show(path: str, headers: Headers, body: bytes) -> Reply:
    if path == ECHO_PATH:
        return 200, JSON, body
    return respond(path, headers, body, show=True)


def history_fault(messages: list[Message]) -> str | None:
    """OpenAI's rule: each tool call is followed by its result, and each result follows its call."""
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return "a 'tool' message must answer a call in the assistant's message before it"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    return "each tool call must be followed by its 'tool' message" if waiting else None


def completion(request: dict[str, Any], message: Message, finish: str | None = None) -> Reply:
    message = {"role": "assistant", **message}
    finish = finish or ("tool_calls" if message.get("tool_calls") else "stop")
    reply = {"id": "stand-in", "object": "chat.completion", "created": 0, "model": request["model"]}
    choice = {"index": 0, "finish_reason": finish}
    if not request.get("stream"):
        return 200, JSON, json.dumps(reply | {"choices": [choice | {"message": message}]}).encode()
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    first, *words = re.split(r"(?= )", message.get("content") or "")  # a word for a token
    deltas = [message | {"content": first}, *({"content": word} for word in words)]
    choices = [*({"index": 0, "delta": delta} for delta in deltas), choice | {"delta": {}}]
    chunks = [reply | {"object": "chat.completion.chunk", "choices": [each]} for each in choices]
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return 200, {"content-type": "text/event-stream"}, events.encode()


def refusal(status: int, why: str) -> Reply:
    error = {"message": why, "type": "invalid_request_error", "code": None}
    return status, JSON, json.dumps({"error": error}).encode()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m a2a_demo.model", description=__doc__)
    parser.add_argument("--port", type=int, default=8001, help="default: 8001")
    port = parser.parse_args().port
    try:
        server = make_server(respond_and_show, port)
    except (OSError, OverflowError) as error:
        sys.exit(f"error: cannot listen on port {port} ({error}): choose another with --port")
    with suppress(KeyboardInterrupt):
        print(f"The stand-in model is at http://127.0.0.1:{server.server_port}/v1")
        print(f"It knows four topics: {TOPICS}.", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
