"""Runs the writer against a researcher in a second process, and shows what crosses between them."""

import argparse
import os
import secrets
import sys
from importlib import import_module

import run_writer
from a2a_demo import model
from a2a_demo.researcher import researcher_process
from a2a_demo.script import LOOPING_MODEL
from a2a_demo.serving import free_port, serve_in_background

FAULTS = {
    "down": "the researcher is not running",
    "slow": "the researcher's reply is held for a minute, and A2A_TIMEOUT is 3",
    "token": "the researcher has one A2A_TOKEN, and the writer another",
    "rename": "the reply's field `message` is renamed to `body` on its way back",
    "loop": "the writer's model calls the researcher on every turn",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="a2a-demo", description=__doc__)
    parser.add_argument("request", nargs="?", default=run_writer.DEFAULT_REQUEST, help="in quotes")
    parser.add_argument("--stand-in", action="store_true", help="even if a model is set up")
    parser.add_argument(
        "--break", dest="fault", choices=FAULTS, help="break one thing; uses the stand-in"
    )
    args = parser.parse_args()
    try:
        choose_model(args.stand_in or bool(args.fault))
        return run(args.request, args.fault)
    except KeyboardInterrupt:
        return 130


def choose_model(stand_in: bool) -> None:
    from a2a_common.settings import settings_or_exit

    env = settings_or_exit()
    if not stand_in and (env.openai_api_key or env.openai_base_url):
        say(f"Model: {env.openai_model}")
        return
    say("Model: a scripted stand-in. To use a real one, see .env.example.")
    os.environ["OPENAI_BASE_URL"] = serve_in_background(model.respond) + "/v1"
    os.environ["OPENAI_MODEL"] = "stand-in"


def run(request: str, fault: str | None) -> int:
    from a2a_demo.tap import Tap

    if fault:
        say(f"Broken on purpose: {FAULTS[fault]}.")
    if fault == "down":
        os.environ["RESEARCHER_URL"] = f"http://127.0.0.1:{free_port()}/a2a"
        return write(request)

    tap = Tap(fault)
    os.environ["RESEARCHER_URL"] = serve_in_background(tap) + "/a2a"
    with researcher_process(
        {"A2A_TOKEN": secrets.token_hex()} if fault == "token" else {}
    ) as child:
        os.environ |= {
            "slow": {"A2A_TIMEOUT": "3"},
            "token": {"A2A_TOKEN": secrets.token_hex()},
            "loop": {"OPENAI_MODEL": LOOPING_MODEL},
        }.get(fault or "", {})
        import_module("writer_agent")  # load LangGraph here while the researcher loads its own
        tap.researcher_url = child.stdout.readline().strip() if child.stdout else ""
        if not tap.researcher_url:
            say("error: the researcher did not start; its own message is above")
            return 1
        say(f"Writer: process {os.getpid()}. Researcher: process {child.pid}.\n")
        return write(request)


def write(request: str) -> int:
    sys.argv[1:] = ["--", request]
    return run_writer.main()


def say(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
