"""A chat agent that tells an orders agent which customer is asking.

uvicorn examples.support_desk:app --port 8005
python examples/support_desk.py ["message"] [--customer c-17]

You can copy this file alone. It needs only the library and `langchain`.
"""

import argparse
import sys
from typing import Any

from fastapi import FastAPI
from langchain.agents import create_agent
from langchain.agents.middleware import before_model, wrap_tool_call
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage

from a2a_common.client import a2a_tool
from a2a_common.command_line import print_brief
from a2a_common.errors import A2AError
from a2a_common.log import excerpt
from a2a_common.model import chat_model
from a2a_common.server import a2a_router, final_text
from a2a_common.settings import settings

ABOUT = "Answers a question about this customer's orders."
ORDERS = {"c-17": "Order 1042, a kettle, was sent on Monday."}
try:
    model = chat_model()
except A2AError as error:
    sys.exit(f"error: {error}")


@tool
def my_orders(runtime: ToolRuntime[Any]) -> str:
    """Look up the orders of the customer who is asking."""
    return ORDERS.get(runtime.context["customer_id"], "This customer has no orders.")


orders = create_agent(model, [my_orders], system_prompt="Look the orders up. Then answer.")
app = FastAPI()
app.include_router(a2a_router(orders, "orders", ABOUT, context=["customer_id"]))


@wrap_tool_call
def let_other_calls_finish(request: Any, handler: Any) -> Any:
    """A failed call would end the run at once. We wait, to learn which other calls succeeded."""
    try:
        return handler(request)
    except A2AError as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


@before_model
def stop_at_a_failed_call(state: Any, runtime: Any) -> None:
    """This runs before the model, so the model never sees a failure, and cannot ask again."""
    failures, succeeded = [], []
    for message in reversed(state["messages"]):
        if message.type == "human":
            break  # we have seen all the calls for the user's latest message
        if message.type == "tool" and message.status == "error":
            failures.append(message.text)
        elif message.type == "tool":
            succeeded.append(message.name)

    if failures:
        # If the error named only the failures, the user could ask again and pay twice.
        done = [f"{name} succeeded, so do not repeat it" for name in succeeded]
        raise A2AError(". ".join(done + failures))


GUARDS: Any = [let_other_calls_finish, stop_at_a_failed_call]  # use both, or neither


def chat(message: str, customer: str, url: str) -> str:
    token = settings().a2a_token
    call_orders = a2a_tool("orders", url, ABOUT, token=token, context=["customer_id"])
    desk: Any = create_agent(model, [call_orders], middleware=GUARDS)
    result = desk.invoke({"messages": [message]}, context={"customer_id": customer})
    return final_text(result)  # raises if the reply is empty, cut off or refused


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("message", nargs="?", default="Where is my order?", help="in quotes")
    parser.add_argument("--customer", default="c-17", help="default: c-17")
    parser.add_argument("--url", default="http://127.0.0.1:8005/a2a", help="the orders agent's")
    args = parser.parse_args()
    try:
        print_brief(chat(args.message, args.customer, args.url))
    except Exception as error:  # ours, or the model's
        sys.exit(f"error: {excerpt(str(error), limit=500)}")
