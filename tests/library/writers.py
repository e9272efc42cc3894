"""Writers for tests: one from `build_writer`, and one from the released writer_agent.py."""

from released import SCRIPTS

from a2a_common.research import build_writer


def brief_by(llm, tool):
    writer = build_writer([tool], model=llm)
    return writer.invoke({"messages": ["Write on otters."]})["messages"][-1].content


def flat_writer(tools, checkpointer=None, edits=()):
    code = (SCRIPTS / "writer_agent.py").read_text("utf-8")
    usual = [
        ("from writer_tools import call_researcher", ""),
        ("[call_researcher]", "tools"),
        (".compile()", ".compile(saver)"),
    ]
    for old, new in [*usual, *edits]:
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    names = {"tools": tools, "saver": checkpointer}
    exec(code, names)
    return names["writer_app"]
