"""Prints a researched brief on stdout. Errors, and the log of each call, go to stderr."""

import argparse
import logging
import os
import re
import signal
import sys
import traceback

from langchain_core.messages import HumanMessage
from langgraph.errors import GraphRecursionError

import settings
from checks import final_answer
from envelope import A2AError, new_trace_id, with_cause
from llm import has_model
from writer_agent import writer_app

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # these can command a terminal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", nargs="?", default=DEFAULT_REQUEST, help="a topic, in quotes")
    request = parser.parse_args().request
    check_request(request)
    if not has_model():
        settings.stop(settings.NO_MODEL)
    set_up_terminal()

    options = {"trace_id": new_trace_id()}  # every call of this run gets the same id
    try:
        result = writer_app.invoke({"messages": [HumanMessage(request)]}, {"configurable": options})
        brief = final_answer(result)
    except (A2AError, GraphRecursionError) as error:
        first_line = with_cause(error).splitlines()[0]  # LangGraph's error has a second line
        print(f"error: {first_line}", file=sys.stderr)
        return 1
    except Exception:  # for example, your own tool has crashed, and its error repeats its key
        details = settings.hide_secrets(traceback.format_exc())
        sys.exit(CONTROL_CODES.sub("", details))  # this prints the text, and exits with the code 1

    print(CONTROL_CODES.sub("", brief))
    return 0


def check_request(request: str) -> None:
    # A shell that does not use UTF-8 can give us bytes that are not text.
    has_bad_bytes = request.encode(errors="ignore").decode() != request
    if has_bad_bytes or not request.strip():
        settings.stop("the request is blank or not in UTF-8: type it again")


def set_up_terminal() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("a2a_tutorial").setLevel(logging.INFO)

    # By default, Ctrl-C would wait for a running call to end. 130 is the usual exit code for it.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))

    # Without this, `python run_writer.py > brief.txt` fails on Windows for most of the alphabets.
    if hasattr(sys.stdout, "reconfigure"):  # a notebook's stdout has no such method
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


if __name__ == "__main__":
    sys.exit(main())
