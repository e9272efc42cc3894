"""Puts the researcher behind `POST /a2a`. Start it with: uvicorn a2a_server:app --port 8000"""

from fastapi import FastAPI
from langchain_core.messages import HumanMessage

from a2a_common.envelope import A2AMessage
from a2a_common.server import final_text, guarded_router, run_config
from a2a_common.settings import settings_or_exit
from researcher_agent import researcher_app

env = settings_or_exit()

# Guard: each POST on this router has a time limit, and its body must be an `A2AMessage`, which
# we call the envelope. A failure goes back as an envelope too.
# If A2A_TOKEN is set, a POST, PUT, PATCH or DELETE needs that token.
# A GET stays open to anyone, and so does any route that you put on `app` itself.
router = guarded_router("researcher", "Answers a factual question.", models=env.models)


@router.post("/a2a")
async def answer(request: A2AMessage) -> A2AMessage:
    config = run_config(request)  # the trace id, and the model that the caller asked for
    result = await researcher_app.ainvoke({"messages": [HumanMessage(request.message)]}, config)
    text = final_text(result)  # Guard: raises if the graph's last message is not an answer
    return A2AMessage(sender="researcher", message=text, trace_id=request.trace_id)


app = FastAPI(title="Researcher")
app.include_router(router)

# This line is only for programs that use an earlier release. Delete it in your own copy.
from a2a_common.server import Bearer, a2a_router, check_token, run_graph  # noqa: E402, F401
