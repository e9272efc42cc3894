"""What each library notices: the same faults through each, and what the caller really saw."""

import re

from a2a_demo.serving import free_port
from benchmarks import child, llama, project, remote_graph, standard
from benchmarks.servers import serve

LIBRARIES = {
    "The project": ("benchmarks.project:drifting_app", project.ask),
    "RemoteGraph": ("langgraph dev", remote_graph.ask),
    "llama-agents": ("benchmarks.llama:app", llama.ask),
    "a2a-sdk": ("benchmarks.standard:drifting_app", standard.ask),
}


async def report() -> None:
    rows: dict[str, list[str]] = {
        c: [] for c in [*child.replies(), "dead port", "malformed request"]
    }
    for app, ask in LIBRARIES.values():
        with serve(app) as server:
            for case, row in rows.items():
                url = f"http://127.0.0.1:{free_port()}" if case == "dead port" else server.url
                try:
                    seen = await ask(url, case)
                    row.append("**its own input**" if seen == case else cell(repr(seen)))
                except Exception as error:
                    row.append("raises " + cell(f"{type(error).__name__}: {error}"))
    print("| Case |", " | ".join(LIBRARIES), "|\n|" + "---|" * (len(LIBRARIES) + 1))
    for case, row in rows.items():
        print(f"| {case} |", " | ".join(row), "|")


def cell(text: str) -> str:
    text = re.sub(r"http://127\S+", "URL", " ".join(text.split())).replace("|", "/")
    return f"`{text[:150]}{'...' if text[150:] else ''}`"
