"""Writes the tutorial's files into a folder, as they stand after a step. It reads the page."""

import argparse
import re
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
LAST_STEP = 6


def files_after(step: int, page: str) -> dict[str, str]:
    """A whole file is a `python` block that opens with its name, and an edit is a `diff` block."""
    files: dict[str, str] = {}
    so_far = page.partition(f"\n## Step {step + 1}:")[0]
    for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", so_far):
        if kind == "python" and (named := re.match(r"# (\w+\.py)\n", block)):
            files[named[1]] = block
        elif kind == "diff":
            old, new = (side_of(block, without) for without in "+-")
            [name] = [name for name, code in files.items() if old in code]
            files[name] = files[name].replace(old, new)
    return files


def side_of(diff: str, without: str) -> str:
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith(without))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m a2a_demo.tutorial", description=__doc__)
    parser.add_argument("folder", type=Path, help="it is made if need be")
    steps = range(1, LAST_STEP + 1)
    parser.add_argument("--step", type=int, choices=steps, default=LAST_STEP, help="default: 6")
    parser.add_argument("--overwrite", action="store_true", help="replace files that differ")
    args = parser.parse_args()
    folder = args.folder.expanduser()
    if (folder / "a2a_common").exists():  # its scripts have the same names
        sys.exit("error: that folder holds the project itself. Name another, such as ../my-agents")
    try:
        files = files_after(args.step, PAGE.read_text("utf-8"))
        differ = [name for name, code in files.items() if holds_other_text(folder / name, code)]
        if differ and not args.overwrite:
            fix = "Add --overwrite to replace them, or name another folder"
            sys.exit(f"error: nothing was written, as these differ: {', '.join(differ)}. {fix}.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, code in files.items():
            (folder / name).write_text(code, "utf-8")
    except OSError as error:
        sys.exit(f"error: {error}")
    print(f"Wrote the files after step {args.step}: {', '.join(files)}")


def holds_other_text(path: Path, code: str) -> bool:
    return path.exists() and path.read_text("utf-8-sig", errors="replace") != code


if __name__ == "__main__":
    main()
