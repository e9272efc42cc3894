"""Writes the tutorial's files into a folder, as they are after a step. It reads the two pages."""

import argparse
import re
import sys
from pathlib import Path

from a2a_demo.edits import edited

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "docs" / "tutorial.md", PROJECT / "docs" / "tutorial-part-2.md"]
END_OF_PART_ONE = 6
LAST_STEP = 16


def files_after(step: int) -> dict[str, str]:
    """Follow the pages as a learner does: save each file, make each edit, and copy each helper."""
    pages = "\n".join(page.read_text("utf-8") for page in PAGES)
    so_far = pages.partition(f"\n## Step {step + 1}:")[0]
    helpers = re.findall(r"(?m)^cp \.\./langgraph-a2a-tutorial/(\S+) \.$", so_far)
    return edited({}, so_far) | {name: (PROJECT / name).read_text("utf-8") for name in helpers}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m a2a_demo.tutorial", description=__doc__)
    parser.add_argument("folder", type=Path, help="it is created if it does not exist")
    steps = range(1, LAST_STEP + 1)
    parser.add_argument(
        "--step", type=int, choices=steps, default=END_OF_PART_ONE, help="default: 6"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that differ")
    args = parser.parse_args()

    folder = args.folder.expanduser()
    if (folder / "a2a_demo").exists():  # the project's files have the same names as the learner's
        sys.exit("error: that folder holds the project's code. Name another, such as ../my-agents")
    try:
        written = write(files_after(args.step), folder, args.overwrite)
    except OSError as error:
        sys.exit(f"error: {error}")
    print(f"Wrote the files after step {args.step}: {', '.join(written)}")


def write(files: dict[str, str], folder: Path, overwrite: bool) -> list[str]:
    needs_ignore_file = ".gitignore" in files
    for name in (".env", ".gitignore"):  # we never replace the learner's own
        if (folder / name).exists():
            files.pop(name, None)

    differ = [name for name, code in files.items() if holds_other_text(folder / name, code)]
    if differ and not overwrite:
        fix = "Add --overwrite to replace them, or name another folder"
        sys.exit(f"error: nothing was written, because these differ: {', '.join(differ)}. {fix}.")

    folder.mkdir(parents=True, exist_ok=True)
    for name, code in files.items():
        (folder / name).write_text(code, "utf-8")
    if needs_ignore_file:
        ignore_dot_env(folder / ".gitignore")
    return list(files)


def ignore_dot_env(ignore_file: Path) -> None:
    """The learner's own ignore file may lack that line."""
    text = ignore_file.read_bytes()
    if b".env" not in text.splitlines():
        ignore_file.write_bytes(text + b"\n.env\n")


def holds_other_text(path: Path, code: str) -> bool:
    return path.exists() and path.read_text("utf-8-sig", errors="replace") != code


if __name__ == "__main__":
    main()
