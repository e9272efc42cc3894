"""LlamaIndex's call: `llama-agents-server` and `llama-agents-client`."""

from typing import Any

import httpx
from llama_agents.client import WorkflowClient
from llama_agents.server import WorkflowServer
from workflows import Workflow, step
from workflows.events import StartEvent, StopEvent

from benchmarks import child


class Question(StartEvent):
    message: str


class Child(Workflow):
    @step
    async def answer(self, event: Question) -> StopEvent:
        return StopEvent(result={"message": await child.run_graph(event.message)})


class DriftingChild(Workflow):
    @step
    async def answer(self, event: Question) -> StopEvent:
        return StopEvent(result=child.replies()[event.message])


server = WorkflowServer()
server.add_workflow("child", Child())
server.add_workflow("drifting", DriftingChild())
app = server.app


async def run(client: WorkflowClient, workflow: str, start: dict[str, str]) -> Any:
    handler: Any = await client.run_workflow(workflow, start_event=start)
    return handler.result.value["result"]["message"]


async def ask(url: str, case: str) -> Any:
    async with httpx.AsyncClient(base_url=url) as http:
        start = {"body": "?"} if case == "malformed request" else {"message": case}
        return await run(WorkflowClient(httpx_client=http), "drifting", start)
