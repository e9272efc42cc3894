"""Runs the writer against a researcher in a second process, and shows what crosses between them."""

import argparse
import os
import secrets
import signal
import sys
from importlib import import_module, reload

import settings
from a2a_demo import model, screen
from a2a_demo.researcher import researcher_process
from a2a_demo.script import LOOPING_MODEL
from a2a_demo.serving import free_port, serve_in_background
from a2a_demo.tap import Tap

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
    parser.add_argument("request", nargs="?", help="a topic, in quotes")
    parser.add_argument("--stand-in", action="store_true", help="even if a model is set up")
    parser.add_argument(
        "--break", dest="fault", choices=FAULTS, help="break one thing; uses the stand-in"
    )
    parser.add_argument("--unguarded", action="store_true", help="give a failure to the model")
    args = parser.parse_args()

    # Ctrl-C must not wait for a running call. The researcher's process ends when this one does.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    choose_model(args.stand_in, args.fault)
    return run(args.request, args.fault, args.unguarded)


def choose_model(stand_in: bool, fault: str | None) -> None:
    if settings.HAS_MODEL and not (stand_in or fault):
        name = screen.shortened(settings.MODEL, 24)
        screen.say(f"Model: {name}, from your settings. --stand-in needs no model.")
        return
    if fault:
        screen.say("Model: a scripted stand-in. With no research, it invents a false answer.")
        screen.say(f"Broken on purpose: {FAULTS[fault]}.", "yellow", bold=True)
    else:
        screen.say("Model: a scripted stand-in. To use a real one, see .env.example.")
    os.environ["OPENAI_BASE_URL"] = serve_in_background(model.respond) + "/v1"
    os.environ["OPENAI_API_KEY"] = ""  # your key is for your own server
    os.environ["OPENAI_MODEL"] = "stand-in"
    os.environ["OPENAI_USE_RESPONSES_API"] = "false"  # the stand-in has only chat completions


def run(request: str | None, fault: str | None, unguarded: bool) -> int:
    tap = Tap(fault)
    writer_is = f"Writer{' (unguarded)' if unguarded else ''}: process {os.getpid()}."
    if fault == "down":
        os.environ["RESEARCHER_URL"] = f"http://127.0.0.1:{free_port()}/a2a"
        request = load_writer(request)
        screen.say(f"{writer_is} Researcher: none.")
        return write(request, tap, unguarded)

    os.environ["RESEARCHER_URL"] = serve_in_background(tap) + "/a2a"
    os.environ["A2A_TOKEN"] = secrets.token_hex()
    # Its warnings hold a provider's own words. With a fault, they would repeat the envelope.
    with researcher_process(log_level="error" if fault else "warning") as child:
        os.environ |= {
            "slow": {"A2A_TIMEOUT": "3"},
            "token": {"A2A_TOKEN": secrets.token_hex()},
            "loop": {"OPENAI_MODEL": LOOPING_MODEL},
        }.get(fault or "", {})
        request = load_writer(request)  # LangGraph loads here while the researcher loads its own
        tap.researcher_url = child.stdout.readline().strip() if child.stdout else ""
        if not tap.researcher_url:
            screen.say("error: the researcher did not start; its own message is above", "red")
            return 1
        screen.say(f"{writer_is} Researcher: process {child.pid}.")
        return write(request, tap, unguarded)


def load_writer(request: str | None) -> str:
    """The writer reads its settings at import, so we import it last. Give the request to run."""
    reload(settings)
    from run_writer import DEFAULT_REQUEST, check_request

    if request is None:
        return DEFAULT_REQUEST
    check_request(request)
    return request


def write(request: str, tap: Tap, unguarded: bool) -> int:
    from a2a_demo.narration import narrate

    writer = import_module("a2a_demo.unguarded" if unguarded else "writer_agent")
    return narrate(writer.writer_app, request, tap, unguarded)


if __name__ == "__main__":
    sys.exit(main())
