"""One turn of the writer. It ends in tool calls that can run, or else in a draft of the brief.

`Turn.call_or_write` offers the model its tools, and then:

    If the model...                             the turn...
    ------------------------------------------  ----------------------------------------------
    calls a source, or writes after research    keeps that reply
    only rewords earlier research               keeps that reply
    calls only tools that are not sources       keeps that reply. But in the last round with
                                                no research yet, it also asks the first source
    answers from memory                         asks the first source itself
    refuses the tools, or garbles its reply     asks the first source itself, if research is
                                                still needed. If not, it writes from notes
    fails in any other way                      raises the error

To "write from notes" is to ask once more, with the research as plain text and with no tools.
The turn also does that if a call has failed because agents are calling each other in a loop.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, SystemMessage, ToolCall

from ..envelope import new_id
from ..errors import LOOP
from ..log import log, printable, with_cause
from ..model import ask
from ..model.binding import Model, Tools
from ..model.failures import Reason, RecoverableError
from ..model.replies import require_answer
from . import thread
from .nodes import WriterState
from .notes import as_notes
from .results import failures_in, is_research
from .rewording import only_rewords
from .rule import require_research
from .toolbox import Toolbox

MAX_CALLS = 10  # in one round
STEPS_PER_ROUND = 2  # LangGraph takes one step for the writer's node, and one for the tools
SPARE_STEPS = 1  # LangGraph raises an error if a run uses its very last step
MAX_LOG_LENGTH = 700


class Turn:
    """What the writer knows as a turn starts, and the two ways to end that turn.

    Args:
        model: The writer's chat model.
        prompt: The system prompt.
        state: The graph's state.
        toolbox: A list of sources. Or a `Toolbox`, which can also hold tools that are not sources.
        max_rounds: How many rounds of calls one request may have.
    """

    def __init__(
        self,
        model: Model,
        prompt: str,
        state: WriterState,
        toolbox: Tools | Toolbox,
        max_rounds: int,
    ) -> None:
        if not isinstance(toolbox, Toolbox):
            toolbox = Toolbox(sources=toolbox, others=())

        self.model = model
        self.toolbox = toolbox
        self.trace_id = printable(state["trace_id"])
        self.messages = [SystemMessage(prompt), *thread.without_unanswered_calls(state["messages"])]

        self.run_messages = thread.this_run(self.messages)  # not those of earlier requests
        self.run_results = thread.results_in(self.run_messages, toolbox.sources)
        self._warn_of_partial_research()

        # The cap is `max_rounds`, or less if the caller's `recursion_limit` is near.
        rounds_used = sum(thread.calls_any(message, toolbox.all) for message in self.run_messages)
        rounds_that_fit = (state["remaining_steps"] - SPARE_STEPS) // STEPS_PER_ROUND
        self.rounds_left = min(max_rounds - rounds_used, rounds_that_fit)

    async def call_or_write(self) -> AIMessage:
        """Offer the model its tools, and decide as the table at the top of this file shows."""
        if self._agents_are_looping():
            return await self.write_from_notes(LOOP)  # more calls would only feed the loop

        try:
            reply = await ask(self.model, self.messages, self.toolbox.all)
            reply = self._keep_usable_calls(reply)
        except RecoverableError as error:
            why = with_cause(error)
            if self._needs_research_after(error.reason):
                return self._ask_first_source(why)
            reply = await self.write_from_notes(why)

        if self._skips_research(reply):
            return self._ask_first_source("the model did not ask", beside=reply.tool_calls)
        return reply

    async def write_from_notes(self, why: str = "the cap on calls is reached") -> AIMessage:
        """Ask for the brief with the thread as plain text, and with no tools."""
        if self.run_results:  # if every call failed, stop now and do not pay for a request
            require_research(self.messages, self.toolbox.sources)
        self._log(f"writing from notes: {why}")

        reply = await ask(self.model, as_notes(self.messages, self.toolbox.sources))
        require_answer(reply, self.toolbox.all)  # the model may still try to call a tool
        return reply

    def _agents_are_looping(self) -> bool:
        """Did a call fail because agents call each other? That reaches us only as text."""
        results = thread.results_in(self.run_messages, self.toolbox.all)
        return any(LOOP in result.text for result in results if not is_research(result))

    def _needs_research_after(self, reason: Reason) -> bool:
        """The model failed. Must a source be asked before the brief is written?"""
        if self.run_results:
            return False
        if reason is Reason.GARBLED_REPLY:
            return True  # the model may have been trying to call one

        # If the thread has earlier research, this request may only ask to reword it.
        earlier_results = thread.results_in(self.messages, self.toolbox.sources)
        return not any(is_research(result) for result in earlier_results)

    def _skips_research(self, reply: AIMessage) -> bool:
        """Would keeping this reply lead to a brief for which no source was asked?"""
        if self.run_results or thread.calls_any(reply, self.toolbox.sources):
            return False
        if reply.tool_calls and self.rounds_left > 1:
            return False  # it calls other tools now, and may ask a source in the next round
        return not only_rewords([*self.messages, reply], self.toolbox.sources)

    def _ask_first_source(self, why: str, beside: Sequence[ToolCall] = ()) -> AIMessage:
        """Make the call that the model did not make, with the user's own words as its argument."""
        source = self.toolbox.sources[0]
        self._log(f"sending the request itself to {source.name}: {why}")

        args = {}
        if source.args:
            first_parameter = next(iter(source.args))
            args[first_parameter] = thread.unanswered_requests(self.messages)
        calls = [ToolCall(name=source.name, args=args, id=new_id()), *beside]
        return AIMessage("", tool_calls=calls[:MAX_CALLS])

    def _keep_usable_calls(self, reply: AIMessage) -> AIMessage:
        """Drop the calls that cannot run or are too many. Give each call an id of its own."""
        kept: list[ToolCall] = []
        dropped: list[str] = []
        for call in reply.tool_calls:
            if len(kept) < MAX_CALLS and self.toolbox.can_run(call):
                kept.append(call)
            else:
                dropped.append(call["name"])

        if not dropped and self._have_new_ids(kept):
            return reply  # unchanged, because a provider may want its own message back
        if dropped:
            self._log(f"dropping {len(dropped)} calls that are wrong or too many: {dropped}")
        if not kept:
            raise RecoverableError("none of the model's calls can run", reason=Reason.GARBLED_REPLY)
        return AIMessage("", tool_calls=[call | {"id": new_id()} for call in kept])

    def _have_new_ids(self, calls: Sequence[ToolCall]) -> bool:
        """Does each call have an id that no other call has, here or earlier in the thread?"""
        taken = {call["id"] for message in self.messages for call in thread.calls_in(message)}
        new_ids = {call["id"] for call in calls if call["id"]} - taken
        return len(new_ids) == len(calls)

    def _warn_of_partial_research(self) -> None:
        gaps = failures_in(self.run_results)
        if gaps and any(is_research(result) for result in self.run_results):
            log.warning("[%s] writing without part of the research: %s", self.trace_id, gaps)

    def _log(self, text: str) -> None:
        log.info("[%s] %s", self.trace_id, printable(text[:MAX_LOG_LENGTH]))
