"""Writers for tests: one from `build_writer`, and one from an edited copy of writer_agent.py."""

from processes import ROOT

from writer_agent import build_writer


def brief_by(llm, tool):
    writer = build_writer([tool], model=llm)
    return writer.invoke({"messages": ["Write on otters."]})["messages"][-1].content


def flat_writer(tools, checkpointer=None, edits=()):
    code = (ROOT / "writer_agent.py").read_text("utf-8")
    for old, new in [("[call_researcher]", "tools"), (".compile()", ".compile(saver)"), *edits]:
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    names = {"tools": tools, "saver": checkpointer}
    exec(code, names)
    return names["writer_app"]
