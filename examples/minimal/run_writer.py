# run_writer.py
import sys

from writer_agent import NoResearchError, writer_app

DEFAULT_REQUEST = "Write a brief on agent-to-agent protocols."

request = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_REQUEST
try:
    result = writer_app.invoke({"messages": [("user", request)]})
except NoResearchError as error:
    sys.exit(f"error: {error}")
research = [message for message in result["messages"] if message.type == "tool"]
for message in research:
    print(f"Research ({message.status}): {message.content}", file=sys.stderr)
print("Brief:", result["messages"][-1].content)
