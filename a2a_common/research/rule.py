"""The writer's main rule: no research, no brief."""

from ..errors import NO_RESEARCH, NoResearchError
from ..model.binding import Tools
from .results import require_success
from .thread import Messages, results_in, this_run


def require_research(messages: Messages, tools: Tools) -> None:
    """Raise `NoResearchError` unless the last request has calls, and each one gave research.

    Args:
        messages: The thread. It may end with the answer that you are about to give.
        tools: The sources. The results of any other tool are not research.
    """
    results = results_in(this_run(messages), tools)
    if not results:
        raise NoResearchError(f"{NO_RESEARCH} No source was asked")
    require_success(results)
