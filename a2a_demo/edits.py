"""Makes the edits that a page of the docs shows. Each edit is a bold caption and a block of code.

**New file `llm.py`**                  the block is the whole file
**`llm.py`: replace the imports**      the block takes their place
**`llm.py`: replace `ask`**            the same, for one name, or from one name to another
**`llm.py`: add below `ask`**          the block goes after it
**`llm.py`: in `ask`**                 the block is a diff
"""

import ast
import re

EDIT = re.compile(
    r"^\*\*(?:New file )?`(?P<file>[\w.]+)`(?:: (?P<where>[^\n]*))?\*\*\n\n"
    r"```(?P<language>\w+)\n(?P<block>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


def edited(files: dict[str, str], page: str) -> dict[str, str]:
    """The text of each file, after all the edits on this page."""
    files = dict(files)
    for edit in EDIT.finditer(page):
        name, where, block = edit["file"], edit["where"], edit["block"]
        if not where:
            files[name] = block
        elif edit["language"] == "diff":
            files[name] = with_diff(files[name], block)
        else:
            files[name] = with_block(files[name], where, block)
    return files


def with_diff(code: str, diff: str) -> str:
    old = "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith("+"))
    new = "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith("-"))
    if code.count(old) != 1:
        raise ValueError(f"the file must have these lines once:\n{old}")
    return code.replace(old, new)


def with_block(code: str, where: str, block: str) -> str:
    names = re.findall(r"`(\w+)`", where) or ["imports"]
    found = [node for node in ast.parse(code).body if name_of(node) in names]
    start = min(node.lineno for node in [found[0], *getattr(found[0], "decorator_list", ())]) - 1
    end = found[-1].end_lineno

    lines = code.splitlines(keepends=True)
    if where.startswith("replace"):
        lines[start:end] = [block]
    else:
        lines[end:end] = ["\n\n", block]
    return "".join(lines)


def name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "imports"
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return getattr(node, "name", "")
