"""Writes the tutorial's files into a folder, as they are after a step. It reads the two pages."""

import argparse
import re
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "docs" / "tutorial.md", PROJECT / "docs" / "tutorial-part-2.md"]
END_OF_PART_ONE = 6
LAST_STEP = 10

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.py|\.env)\n")  # the first line of a block that is a whole file
COPY = re.compile(r"^cp (?:-r )?\.\./langgraph-a2a-tutorial/(\S+) \.$", re.MULTILINE)
REMOVE = re.compile(r"^rm (\S+)$", re.MULTILINE)


def files_after(step: int) -> dict[str, str]:
    """Follow the pages as a learner does: save each file, make each edit, and copy or remove."""
    pages = "\n".join(page.read_text("utf-8") for page in PAGES)
    so_far = pages.partition(f"\n## Step {step + 1}:")[0]

    files: dict[str, str] = {}
    for kind, block in BLOCK.findall(so_far):
        if named := FILE_NAME.match(block):
            files[named[1]] = block
        elif kind == "diff":
            old, new = side_of(block, without="+"), side_of(block, without="-")
            [name] = [name for name, code in files.items() if old in code]
            files[name] = files[name].replace(old, new)
        elif kind == "sh":
            for name in COPY.findall(block):
                files |= projects_files(name)
            for name in REMOVE.findall(block):
                del files[name]
    return files


def projects_files(name: str) -> dict[str, str]:
    """One of the project's scripts, or all the code in one of its folders."""
    source = PROJECT / name
    paths = [source]
    if source.is_dir():  # we go no deeper, because pip may have left a copy in `build/`
        paths = sorted([*source.glob("*.py"), *source.glob("*/*.py")])
    return {path.relative_to(PROJECT).as_posix(): path.read_text("utf-8") for path in paths}


def side_of(diff: str, without: str) -> str:
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith(without))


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
    spare_the_project(folder, args.step)
    try:
        written = write(files_after(args.step), folder, args.overwrite)
    except OSError as error:
        sys.exit(f"error: {error}")
    print(f"Wrote the files after step {args.step}: {top_level(written)}")


def spare_the_project(folder: Path, step: int) -> None:
    """Its scripts have the same names as the learner's, so we could replace them by mistake."""
    refusal = "error: that folder holds the project's code. Name another, such as ../new-agents"
    if (folder / "a2a_demo").exists():
        sys.exit(refusal)

    # This is a prototype made from the project, or the folder of a learner in part two.
    if step <= END_OF_PART_ONE and (folder / "a2a_common").exists():
        sys.exit(f"{refusal}. If you have started part two there, use --step 7 or a later step.")


def write(files: dict[str, str], folder: Path, overwrite: bool) -> list[str]:
    if (folder / ".env").exists():
        files.pop(".env", None)  # the learner's own may hold a key

    differ = [name for name, code in files.items() if holds_other_text(folder / name, code)]
    if differ and not overwrite:
        fix = "Add --overwrite to replace them, or name another folder"
        sys.exit(f"error: nothing was written, because these differ: {top_level(differ)}. {fix}.")

    for name, code in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code, "utf-8")
    return list(files)


def top_level(names: list[str]) -> str:
    """The names for a message, with a folder named only once."""
    return ", ".join(dict.fromkeys(Path(name).parts[0] for name in names))


def holds_other_text(path: Path, code: str) -> bool:
    return path.exists() and path.read_text("utf-8-sig", errors="replace") != code


if __name__ == "__main__":
    main()
