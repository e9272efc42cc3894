"""Prints a researched brief on stdout. Errors, and the log of each call, go to stderr."""

import argparse
import sys

from a2a_common.errors import A2AError
from a2a_common.log import print_brief, with_cause
from a2a_common.settings import settings_or_exit

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", nargs="?", default=DEFAULT_REQUEST, help="in quotes")
    request = parser.parse_args().request
    if not request.strip() or request.encode(errors="ignore").decode() != request:  # bad bytes
        parser.error("the request is blank or not in UTF-8: type it again")
    settings_or_exit(needs_model=True)  # only a check
    try:
        from writer_agent import writer_app  # only now, since LangGraph takes seconds to load

        result = writer_app.invoke({"messages": [("user", request)]})  # raises with no research
    except A2AError as error:
        print(f"error: {with_cause(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130  # what a shell expects after Ctrl-C
    print_brief(result["messages"][-1].content)  # Guard: shows terminal control codes as text
    return 0


if __name__ == "__main__":
    sys.exit(main())
