"""Makes writer_agent.py's graph, as a user would: by editing a copy of that script."""

from processes import ROOT


def flat_writer(tools, checkpointer=None, edits=()):
    code = (ROOT / "writer_agent.py").read_text("utf-8")
    for old, new in [("[call_researcher]", "tools"), (".compile()", ".compile(saver)"), *edits]:
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    names = {"tools": tools, "saver": checkpointer}
    exec(code, names)
    return names["writer_app"]
