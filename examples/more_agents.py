"""A third agent, with a tool of its own, and a writer that asks both agents.

uvicorn examples.more_agents:app --port 8002
python examples/more_agents.py
"""

import re
import sys
from importlib.metadata import distributions

from fastapi import FastAPI
from langchain_core.tools import tool

from a2a_common.client import a2a_tool
from a2a_common.command_line import print_brief
from a2a_common.errors import A2AError
from a2a_common.research import build_writer
from a2a_common.server import a2a_router
from a2a_common.settings import settings_or_exit

ABOUT = "Says which version of a Python package is installed on its machine."
INSTALLED = {package.name.lower(): package.version for package in distributions()}


@tool
def installed_versions(names: str) -> str:
    """Look up the installed version of each Python package in `names`."""
    found = [name for name in re.findall(r"[\w-]+", names.lower()) if name in INSTALLED]
    versions = ", ".join(f"{name} {INSTALLED[name]}" for name in found)
    return f"Installed here: {versions or 'none of those'}."


# The writer's loop suits any agent that must use its tools before it answers.
librarian = build_writer([installed_versions], prompt="Look the package up. Answer in a sentence.")
app = FastAPI()
app.include_router(a2a_router(librarian, "librarian", ABOUT), prefix="/librarian")

if __name__ == "__main__":
    url = sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8002/librarian/a2a"
    env = settings_or_exit()
    call_researcher = a2a_tool(
        "researcher", env.researcher_url, "Answers a factual question.", token=env.a2a_token
    )
    call_librarian = a2a_tool("librarian", url, ABOUT, token=env.a2a_token)
    writer = build_writer([call_researcher, call_librarian])
    try:
        result = writer.invoke({"messages": ["What is LangGraph, and which version do we have?"]})
    except A2AError as error:
        sys.exit(f"error: {error}")
    print_brief(result["messages"][-1].text)
