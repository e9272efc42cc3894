"""Guards for a request to a model. A reply that is empty, cut off or refused is not an answer.

configured.py      makes the model that the settings name
asking.py          asks any model, under a deadline
binding.py         gives a model its tools
replies.py         reads a reply: is it an answer?
markup.py          strips reasoning, and finds raw tags and printed calls
failures.py        puts a model's error into our own words
advice.py          what an HTTP status means, and which setting may fix it
"""

from .asking import ask
from .configured import chat_model

__all__ = ["ask", "chat_model"]
