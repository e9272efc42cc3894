from .asking import ask, ask_model, chat_model

__all__ = ["ask", "ask_model", "chat_model"]
