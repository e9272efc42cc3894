# run_writer.py
import sys

from writer_agent import writer_app

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."

request = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_REQUEST
result = writer_app.invoke({"messages": [("user", request)]}, {"recursion_limit": 8})
research = [message for message in result["messages"] if message.type == "tool"]
for message in research:
    print(f"Research ({message.status}): {message.content}", file=sys.stderr)
if not any(message.status == "success" for message in research):
    sys.exit("error: no research, so no brief")
print("Brief:", result["messages"][-1].content)
