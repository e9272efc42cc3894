"""One turn of the writer. It ends in tool calls that can run, or else in a draft of the brief.

If a call has failed, the turn raises at once, so the model never sees the failure. Otherwise,
`Turn.call_or_write` offers the model its tools, and then:

    If the model...                             the turn...
    ------------------------------------------  ----------------------------------------------
    calls a source, or writes after research    keeps that reply
    calls only tools that are not sources       keeps that reply. But in the last round with
                                                no research yet, it also asks each source
    answers from memory                         asks each source itself
    refuses the tools, or garbles its reply     asks each source itself, if research is
                                                still needed. If not, it writes from notes
    fails in any other way                      raises the error

To "write from notes" is to ask once more, with the research as plain text and with no tools.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, SystemMessage, ToolCall

from ..envelope import new_id
from ..errors import A2AError
from ..log import log, printable, with_cause
from ..model import ask
from ..model.binding import Model, Tools
from ..model.failures import SOME_CALLS_BROKEN, RecoverableError
from ..model.replies import require_answer
from . import thread
from .nodes import WriterState
from .notes import as_notes, as_question
from .results import require_success
from .rule import require_research
from .toolbox import Toolbox

MAX_CALLS = 10  # that the model may ask for in one round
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
        self.is_resumed = not state.get("is_running")

        self.run_messages = thread.this_run(self.messages)  # not those of earlier requests
        self.run_results = thread.results_in(self.run_messages, toolbox.sources)

        # The cap is `max_rounds`, or less if the caller's `recursion_limit` is near.
        rounds_used = sum(thread.calls_any(message, toolbox.all) for message in self.run_messages)
        rounds_that_fit = (state["remaining_steps"] - SPARE_STEPS) // STEPS_PER_ROUND
        self.rounds_left = min(max_rounds - rounds_used, rounds_that_fit)

    async def call_or_write(self) -> AIMessage:
        """Offer the model its tools, and decide as the table at the top of this file shows."""
        failed = thread.failed_calls(self.run_messages, self.toolbox.all)
        if failed and self.is_resumed:  # as in any graph, to resume is to run the failed part again
            return _with_new_ids(failed)
        self._require_no_failure()

        try:
            reply = await ask(self.model, self.messages, self.toolbox.all)
            reply = self._with_checked_calls(reply)
        except RecoverableError as error:
            if not self.run_results:
                return self._ask_sources(with_cause(error))
            return await self.write_from_notes(with_cause(error))

        if self._skips_research(reply):
            return self._ask_sources("the model did not ask", beside=reply.tool_calls)
        return reply

    async def write_from_notes(self, why: str = "the cap on calls is reached") -> AIMessage:
        """Ask for the brief with the thread as plain text, and with no tools."""
        self._require_no_failure()
        require_research(self.messages, self.toolbox.sources)  # before we pay for a request
        self._log(f"writing from notes: {why}")

        reply = await ask(self.model, as_notes(self.messages, self.toolbox.sources))
        require_answer(reply, self.toolbox.all)  # the model may still try to call a tool
        return reply

    def _require_no_failure(self) -> None:
        """A source must give research. Any other tool may return nothing, but it must not fail."""
        results = thread.results_in(self.run_messages, self.toolbox.all)
        require_success([r for r in results if r.status == "error" or r in self.run_results])

    def _skips_research(self, reply: AIMessage) -> bool:
        """Would keeping this reply lead to a brief for which no source was asked?"""
        if self.run_results or thread.calls_any(reply, self.toolbox.sources):
            return False
        may_ask_in_the_next_round = bool(reply.tool_calls) and self.rounds_left > 1
        return not may_ask_in_the_next_round

    def _ask_sources(self, why: str, beside: Sequence[ToolCall] = ()) -> AIMessage:
        """Make the calls that the model did not make, with the user's own words as the argument."""
        question = as_question(self.messages)
        calls = []
        for source in self.toolbox.sources:
            self._log(f"sending the request itself to {source.name}: {why}")
            first_parameter = list(source.args)[:1]  # a source may have none
            args = dict.fromkeys(first_parameter, question)
            calls.append(ToolCall(name=source.name, args=args, id=new_id()))
        return AIMessage("", tool_calls=[*calls, *beside])

    def _with_checked_calls(self, reply: AIMessage) -> AIMessage:
        """All the calls run, or none does. If we dropped one, the model could invent its result."""
        calls = reply.tool_calls
        if len(calls) > MAX_CALLS:
            raise A2AError(f"the model asked for over {MAX_CALLS} calls at once: ask for less")

        can_run = [self.toolbox.can_run(call) for call in calls]
        if calls and not any(can_run):
            raise RecoverableError("none of the model's calls can run")
        if not all(can_run):
            raise A2AError(SOME_CALLS_BROKEN, "empty")

        if self._have_new_ids(calls):
            return reply  # unchanged, because a provider may want its own message back
        return _with_new_ids(calls)

    def _have_new_ids(self, calls: Sequence[ToolCall]) -> bool:
        """Does each call have an id that no other call has, here or earlier in the thread?"""
        taken = {call["id"] for message in self.messages for call in thread.calls_in(message)}
        new_ids = {call["id"] for call in calls if call["id"]} - taken
        return len(new_ids) == len(calls)

    def _log(self, text: str) -> None:
        log.info("[%s] %s", self.trace_id, printable(text[:MAX_LOG_LENGTH]))


def _with_new_ids(calls: Sequence[ToolCall]) -> AIMessage:
    return AIMessage("", tool_calls=[call | {"id": new_id()} for call in calls])
