# envelope.py
from pydantic import BaseModel


class A2AMessage(BaseModel):
    sender: str
    message: str
