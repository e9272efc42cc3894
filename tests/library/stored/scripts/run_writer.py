"""Prints a researched brief on stdout. Errors, and the log of each call, go to stderr."""

import argparse
import sys
from typing import Any

from a2a_common.command_line import print_brief, request_text
from a2a_common.errors import A2AError
from a2a_common.log import with_cause
from a2a_common.settings import settings_or_exit

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "request", nargs="?", type=request_text, default=DEFAULT_REQUEST, help="a topic, in quotes"
    )
    request = parser.parse_args().request
    settings_or_exit(needs_model=True)  # a wrong setting stops the program here

    try:
        from writer_agent import writer_app  # LangGraph loads slowly, so `--help` skips it

        inputs: Any = {"messages": [("user", request)]}
        result = writer_app.invoke(inputs)
    except A2AError as error:
        print(f"error: {with_cause(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130  # what a shell expects after Ctrl-C

    # Guard: this is like `print`, but a model's text cannot send commands to your terminal.
    print_brief(result["messages"][-1].content)
    return 0


if __name__ == "__main__":
    sys.exit(main())
