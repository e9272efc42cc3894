"""Two `create_agent` agents: a researcher that searches a folder, and a supervisor that calls it.

uvicorn examples.own_agents:app --port 8004
python examples/own_agents.py ["question"]
"""

import argparse
import asyncio
import os
import re
import sqlite3
import sys
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from langchain.agents import create_agent
from langchain.agents.middleware import after_agent, wrap_model_call
from langchain_core.tools import tool
from pydantic import BaseModel

from a2a_common.client import a2a_tool
from a2a_common.command_line import print_brief
from a2a_common.errors import A2AError
from a2a_common.log import excerpt
from a2a_common.model import ask, chat_model
from a2a_common.research import require_research
from a2a_common.server import a2a_router
from a2a_common.settings import settings

FOLDER = Path(os.getenv("NOTES_FOLDER") or Path(__file__).parents[1] / "docs").expanduser()
ABOUT = "Answers a question from our own documents."
QUESTION = "Does httpx's timeout start again each time a byte arrives?"
COMMON = "a about an and are can do does for how i in is it me of on or that the to what when where"
COMMON += " which who why with"  # these would make every search a hit
BETWEEN_PASSAGES = r"\n\s*\n|\n(?=[|-] )"  # a blank line, or a new row or item
try:
    model = chat_model()
except A2AError as error:
    sys.exit(f"error: {error}")


class Findings(BaseModel):
    findings: str
    files: list[str]


@cache
def index() -> sqlite3.Connection:
    paths = [p for p in FOLDER.rglob("*") if p.suffix.lower() in (".md", ".txt") and p.is_file()]
    if not paths:
        raise A2AError("there is no .md or .txt file to search: check NOTES_FOLDER")
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE notes USING fts5(file UNINDEXED, text, tokenize=porter)")
    for path in paths:
        file = path.relative_to(FOLDER).as_posix()
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeError:
            raise A2AError(f"cannot read {file!r}: save it as UTF-8") from None
        text = re.sub(r"(?m)^#+ (.*)\s+", r"\1: ", text)  # a heading joins what follows it
        for passage in re.split(BETWEEN_PASSAGES, text):
            db.execute("INSERT INTO notes VALUES (?, ?)", [file, " ".join(passage.split())])
    return db


@tool(response_format="content_and_artifact")
async def search(query: str) -> tuple[str, list[str]]:
    """Search our documents for keywords."""
    words = [word for word in re.findall(r"\w+", query.lower()) if word not in COMMON.split()]
    any_word = " OR ".join(f'"{word}"' for word in words) or '""'  # in quotes, a word is no syntax
    best = "SELECT file, snippet(notes, 1, '', '', '...', 64) FROM notes(?) ORDER BY rank LIMIT 3"
    hits = index().execute(best, [any_word]).fetchall()
    return "\n\n".join(text for _, text in hits), [file for file, _ in hits]


async def checked_reply(request: Any, handler: Any) -> Any:
    """`ask` streams nothing, so no token of an answer from memory gets out."""
    if request.messages[-1].type == "tool":
        require_research(request.messages, request.tools)
    searches = sum(message.type == "tool" for message in request.messages)
    offered = request.tools if searches < 3 else []  # a small model may never stop searching
    reply = await ask(request.model, [request.system_message, *request.messages], offered)
    if not reply.tool_calls:
        require_research([*request.messages, reply], request.tools)
    return reply


async def streamed_after_research(request: Any, handler: Any) -> Any:
    if request.messages[-1].type != "tool":
        return await checked_reply(request, handler)
    require_research(request.messages, request.tools)
    return await handler(request)


@after_agent
def with_files(state: Any, runtime: Any) -> dict[str, Findings]:
    """The files come from the searches, so the model cannot invent one."""
    files = {file for m in state["messages"] if m.type == "tool" for file in m.artifact or ()}
    findings = Findings(findings=state["messages"][-1].text, files=sorted(files))
    return {"structured_response": findings}


researcher = create_agent(
    model,
    [search],
    system_prompt="Call search first. Then answer in two sentences, from the text it returns.",
    middleware=[wrap_model_call(checked_reply), with_files],
).with_config(recursion_limit=10)
app = FastAPI()
app.include_router(a2a_router(researcher, "researcher", ABOUT))


async def supervise(question: str, url: str) -> None:
    supervisor: Any = create_agent(
        model,
        [a2a_tool("researcher", url, ABOUT, token=settings().a2a_token, sender="supervisor")],
        system_prompt="Always call the researcher first. Then answer from its findings alone.",
        middleware=[wrap_model_call(streamed_after_research)],
    ).with_config(recursion_limit=10)
    files, answer, finish = set(), "", None
    stream = supervisor.astream({"messages": [("user", question)]}, stream_mode="messages")
    async for message, _ in stream:
        if message.type != "tool":
            print_brief(message.text, end="")
            answer += message.text
            finish = message.response_metadata.get("normalized_finish_reason") or finish
            continue
        if message.status == "success":
            files.update(Findings.model_validate_json(message.text).files)
        answer, finish = "", None  # the answer is what the model says after its last call

    # Only the end of a stream shows whether it is whole. A stream that broke off gives no reason.
    if not answer.strip() or finish != "stop":
        raise A2AError("the model's answer is empty or cut off")
    print_brief(f"\nSources: {', '.join(sorted(files))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("question", nargs="?", default=QUESTION, help="in quotes")
    parser.add_argument("--url", default="http://127.0.0.1:8004/a2a", help="the researcher's")
    try:
        asyncio.run(supervise(**vars(parser.parse_args())))
    except Exception as error:  # ours, the provider's, the cap, or a reply that is no Findings
        sys.exit(f"error: {excerpt(str(error), limit=500)}")
