"""Imitations of hosted providers, written from their docs. No test calls a real one."""

import json

from helpers import Model, reply

from a2a_demo.model import completion


def gemini(message):
    """It signs the first call of a message, and wants that signature back on the same call."""
    if "tool_calls" not in message:
        return message
    first, *others = message["tool_calls"]
    signature = {"google": {"thought_signature": f"signature of {first['id']}"}}
    return message | {"tool_calls": [first | {"extra_content": signature}, *others]}


def deepseek(message):
    """If a request has tools, each earlier reply needs its reasoning, even one with no call."""
    return message | {"reasoning_content": f"thoughts about {subject_of(message)}"}


def openrouter(message):
    """The details of the reasoning behind a call must come back unchanged."""
    details = [{"type": "reasoning.encrypted", "index": 0, "data": subject_of(message)}]
    return message | ({"reasoning_details": details} if "tool_calls" in message else {})


def strict(message):
    """It adds no field, so it accepts none."""
    return message


def subject_of(message):
    return message["tool_calls"][0]["id"] if "tool_calls" in message else message["content"]


def openais_fields(message):
    plain = {key: message[key] for key in ("role", "content") if key in message}
    for call in message.get("tool_calls", ()):
        plain.setdefault("tool_calls", []).append({k: call[k] for k in ("id", "type", "function")})
    return plain


class Provider(Model):
    """Adds its own fields to each reply. It refuses a reply that comes back with more or fewer."""

    def __init__(self, with_fields):
        self.with_fields = with_fields
        super().__init__()

    def answer(self, request):
        earlier = [message for message in request["messages"] if message["role"] == "assistant"]
        if any(message != self.with_fields(openais_fields(message)) for message in earlier):
            self.refused.append("a reply came back with other fields")
            return error_in_a_list(self.refused[-1])

        status, headers, body = super().answer(request)
        if status != 200:
            return status, headers, body
        [choice] = json.loads(body)["choices"]
        return completion(request, self.with_fields(choice["message"]), choice["finish_reason"])


def error_in_a_list(words):
    """Gemini's form of an error."""
    return reply([{"error": {"code": 400, "message": words}}], 400)


def response(*output, **fields):
    """A reply on OpenAI's Responses API. Each one has the same id, as on some local servers."""
    return reply({"id": "resp_1", "model": "m", "status": "completed", "output": output} | fields)


def output_message(id, *texts, phase="final_answer"):
    content = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
    return {"type": "message", "role": "assistant", "id": id, "phase": phase, "content": content}


def output_call(id):
    wanted = {"name": "call_researcher", "arguments": '{"query": "otters?"}'}
    return {"type": "function_call", "id": f"fc_{id}", "call_id": id, **wanted}
