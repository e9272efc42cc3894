"""Runs the writer against a researcher in a second process, and shows what crosses between them."""

import argparse
import os
import secrets
import sys
from importlib import import_module

from a2a_common.command_line import request_text
from a2a_common.settings import settings_or_exit
from a2a_demo import model, screen
from a2a_demo.researcher import researcher_process
from a2a_demo.script import LOOPING_MODEL
from a2a_demo.serving import free_port, serve_in_background
from a2a_demo.tap import Tap
from run_writer import DEFAULT_REQUEST

FAULTS = {
    "down": "the researcher is not running",
    "empty": "the reply loses its text on the way back",
    "rename": "the reply's `message` is renamed `body` on the way back",
    "slow": "the reply takes a minute, and A2A_TIMEOUT is 3 seconds",
    "token": "the researcher has one A2A_TOKEN, and the writer another",
    "loop": "the writer's model calls the researcher on every turn",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="a2a-demo", description=__doc__)
    parser.add_argument(
        "request", nargs="?", type=request_text, default=DEFAULT_REQUEST, help="in quotes"
    )
    parser.add_argument("--stand-in", action="store_true", help="even if a model is set up")
    parser.add_argument(
        "--break", dest="fault", choices=FAULTS, help="break one thing; uses the stand-in"
    )
    parser.add_argument("--unguarded", action="store_true", help="use a plain loop, with no guard")
    args = parser.parse_args()
    try:
        choose_model(args.stand_in, args.fault)
        return run(args.request, args.fault, args.unguarded)
    except KeyboardInterrupt:
        return 130


def choose_model(stand_in: bool, fault: str | None) -> None:
    env = settings_or_exit()
    if not (stand_in or fault) and (env.openai_api_key or env.openai_base_url):
        name = screen.shortened(env.openai_model, 24)
        screen.say(f"Model: {name}, from your settings. --stand-in needs no model.")
        return
    if fault:
        screen.say("Model: a scripted stand-in. With no research, it invents a false answer.")
        screen.say(f"Broken on purpose: {FAULTS[fault]}.", "yellow", bold=True)
    else:
        screen.say("Model: a scripted stand-in. To use a real one, see .env.example.")
    os.environ["OPENAI_BASE_URL"] = serve_in_background(model.respond) + "/v1"
    os.environ["OPENAI_MODEL"] = "stand-in"
    os.environ["OPENAI_USE_RESPONSES_API"] = "false"  # the stand-in has only chat completions


def run(request: str, fault: str | None, unguarded: bool) -> int:
    tap = Tap(fault)
    writer_module = "a2a_demo.unguarded" if unguarded else "writer_agent"
    writer_is = f"Writer{' (unguarded)' if unguarded else ''}: process {os.getpid()}."
    if fault == "down":
        os.environ["RESEARCHER_URL"] = f"http://127.0.0.1:{free_port()}/a2a"
        screen.say(f"{writer_is} Researcher: none.")
        return write(writer_module, request, tap)

    os.environ["RESEARCHER_URL"] = serve_in_background(tap) + "/a2a"
    os.environ["A2A_TOKEN"] = settings_or_exit().a2a_token or secrets.token_hex()
    own_token = {"A2A_TOKEN": secrets.token_hex()} if fault == "token" else {}
    # Its warnings hold a provider's own words. With a fault, they would repeat the envelope.
    with researcher_process(own_token, log_level="ERROR" if fault else "WARNING") as child:
        os.environ |= {
            "slow": {"A2A_TIMEOUT": "3"},
            "token": {"A2A_TOKEN": secrets.token_hex()},
            "loop": {"OPENAI_MODEL": LOOPING_MODEL},
        }.get(fault or "", {})
        import_module(writer_module)  # load LangGraph here while the researcher loads its own
        tap.researcher_url = child.stdout.readline().strip() if child.stdout else ""
        if not tap.researcher_url:
            screen.say("error: the researcher did not start; its own message is above", "red")
            return 1
        screen.say(f"{writer_is} Researcher: process {child.pid}.")
        return write(writer_module, request, tap)


def write(writer_module: str, request: str, tap: Tap) -> int:
    from a2a_demo.narration import narrate  # only now, since LangGraph takes seconds to load

    return narrate(import_module(writer_module).writer_app, request, tap)


if __name__ == "__main__":
    sys.exit(main())
