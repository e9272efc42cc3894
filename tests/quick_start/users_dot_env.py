"""Keeps a process away from your own `.env`, in the project's folder or above it."""

import os
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]
YOUR_FOLDERS = [PROJECT, *PROJECT.parents]
SETTINGS = str(PROJECT / "settings.py")


def keep_away(event, args):
    # `os.open` has no mode. pytest uses it to clean up, with names that are relative to elsewhere.
    if event == "open" and args[1] and str(args[0]).endswith(".env"):
        if Path(os.path.abspath(args[0])).parent in YOUR_FOLDERS:
            raise PermissionError("a test may not open your .env")
    elif event == "exec" and getattr(args[0], "co_filename", None) == SETTINGS:
        # This fails even if you have no `.env`, so that you notice before someone who has one.
        assert Path.cwd() != PROJECT, "import the project's files with the fixture `project`"


sys.addaudithook(keep_away)
