"""Prints a researched brief on stdout. Calls and errors go to stderr."""

import argparse
import sys

from a2a_common.errors import A2AError
from a2a_common.log import printable, with_cause

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", nargs="?", default=DEFAULT_REQUEST, help="in quotes")
    try:
        return write(parser.parse_args().request)
    except KeyboardInterrupt:
        return 130


def write(request: str) -> int:
    # Imported here, in this order, so that --help and a bad setting need not wait for LangGraph.
    from a2a_common.settings import settings_or_exit

    if not request.strip() or any("\ud800" <= letter <= "\udfff" for letter in request):
        print("error: the request is blank or not in UTF-8: type it again", file=sys.stderr)
        return 2
    settings_or_exit(needs_model=True)
    from writer_agent import writer_app

    try:
        result = writer_app.invoke({"messages": [("user", request)]})
    except A2AError as error:
        print(f"error: {with_cause(error)}", file=sys.stderr)
        return 1
    print_brief(result["messages"][-1].content)
    return 0


def print_brief(brief: str) -> None:
    """As plain text, whatever escapes it holds and whatever the terminal can encode."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in brief.splitlines():
        print(printable(line).encode(encoding, errors="replace").decode(encoding))


if __name__ == "__main__":
    sys.exit(main())
