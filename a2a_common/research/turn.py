"""One turn of the writer. It ends in usable calls, or else in a draft of the brief."""

import re
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolCall
from langgraph.prebuilt import ToolNode

from ..envelope import new_id
from ..errors import LOOP, A2AError
from ..log import log, printable, with_cause
from ..model.asking import NO_TEXT, ask
from ..model.replies import prints_a_call
from . import results as research
from .results import Messages, calls_in, failures_in, results_in

MAX_CALLS = 10
FAILED_CALL = re.compile("(?i)use_failed|failed to call|call validation|pars(e|ing)|malformed")
TASK = "Now answer the last request in plain prose, from the research above. Call no tools."


class Turn:
    def __init__(self, model: Any, messages: Messages, tools: Any, node: ToolNode, id: str) -> None:
        self.model, self.trace_id, self.offered = model, id, node.tools_by_name
        self.sources = list(self.offered.values())[: len(tools)]  # a function is now a tool
        # A cancelled run leaves calls with no results in its checkpoint, which providers refuse.
        answered = {m.tool_call_id for m in messages if m.type == "tool"}
        self.messages = [m for m in messages if all(c["id"] in answered for c in calls_in(m))]
        self.run = run = research.this_run(self.messages)
        self.rounds_used = sum(any(c["name"] in self.offered for c in calls_in(m)) for m in run)
        self.results = results_in(run, self.sources)
        self.found = list(filter(research.is_research, results_in(self.messages, self.sources)))
        if any(m in self.found for m in self.results) and (gaps := failures_in(self.results)):
            log.warning("[%s] writing without part of the research: %s", printable(id), gaps)

    async def call_or_write(self, last_chance_to_research: bool) -> AIMessage:
        if LOOP in failures_in(results_in(self.run, list(self.offered.values()))):
            return await self.write_from_notes(LOOP)  # more rounds at each depth would multiply
        try:
            reply = self.usable(await ask(self.model, self.messages, list(self.offered.values())))
        except A2AError as error:
            if not error.try_plain:
                raise
            wanted_a_call = not error.__cause__ or FAILED_CALL.search(with_cause(error))
            if not self.results and (wanted_a_call or not self.found):
                return self.ask_anyway(with_cause(error), beside=[])
            reply = await self.write_from_notes(with_cause(error))
        asks = any(self.offered[call["name"]] in self.sources for call in reply.tool_calls)
        may_yet_ask = reply.tool_calls and not last_chance_to_research
        needs_no_call = self.results or asks or may_yet_ask
        if needs_no_call or research.only_rewords([*self.messages, reply], self.sources):
            return reply
        return self.ask_anyway("the model did not ask", beside=reply.tool_calls)

    def usable(self, reply: AIMessage) -> AIMessage:
        calls: list[ToolCall] = []
        for call in reply.tool_calls:
            with suppress(KeyError, ValueError):  # an unknown tool, or wrong arguments
                tool = self.offered[call["name"]]
                if tool.args_schema and callable(tool.tool_call_schema):
                    tool.tool_call_schema(**call["args"])
                calls.append(call)
        calls = calls[:MAX_CALLS]
        if dropped := [c["name"] for c in reply.tool_calls if not any(c is kept for kept in calls)]:
            self.note(f"dropping {len(dropped)} unusable or surplus calls: {dropped}")
        if dropped and not calls:
            raise A2AError("no usable call came", try_plain=True)
        taken = {None, "", *(call["id"] for m in self.messages for call in calls_in(m))}
        if len({call["id"] for call in calls} - taken) == len(reply.tool_calls):
            return reply  # as it came: none was dropped, and each has an id of its own
        return AIMessage("", tool_calls=[call | {"id": new_id()} for call in calls])

    def ask_anyway(self, why: str, beside: list[ToolCall]) -> AIMessage:
        """Send each request since the last answer, as "Try again" alone is no question."""
        newest_first = dropwhile(lambda m: m.type != "human", reversed(self.messages))
        unanswered = takewhile(lambda m: m.type != "ai" or calls_in(m), newest_first)
        requests = [m.text for m in unanswered if m.type == "human"]
        query = "\n".join(dict.fromkeys(reversed(requests)))  # in order, each once
        tool = self.sources[0]
        self.note(f"sending the request itself to {tool.name}: {why}")
        args = {next(iter(tool.args)): query} if tool.args else {}
        call = ToolCall(name=tool.name, args=args, id=new_id())
        return AIMessage("", tool_calls=[call, *beside][:MAX_CALLS])

    async def write_from_notes(self, why: str = "the cap on calls is reached") -> AIMessage:
        if self.results:  # spend no request on failed calls alone
            research.require_research(self.messages, self.sources)
        self.note(f"writing from notes: {why}")
        prompt, *said = [m for m in self.messages if not calls_in(m)]
        labels = {"human": "Request", "ai": "Writer"}
        kinds = ["Research" if m in self.found else labels.get(m.type, "Note") for m in said]
        notes = [f"{kind}: {m.text}" for kind, m in zip(kinds, said, strict=True) if m.text]
        reply = await ask(self.model, [prompt, HumanMessage("\n\n".join([*notes, TASK]))])
        if reply.tool_calls or prints_a_call(reply.text, self.offered.values()):
            raise A2AError(NO_TEXT, "empty")
        return reply

    def note(self, text: str) -> None:
        log.info("[%s] %s", printable(self.trace_id), printable(text[:700]))
