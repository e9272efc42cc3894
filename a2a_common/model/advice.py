"""What a model's HTTP status means, and which setting may fix it."""

from ..settings import settings

MEANING_OF_STATUS = {
    400: ", so it refused the request",
    401: ", so it refused the key",
    402: ", so the account is out of credit",
    403: ", so the key may not use it",
    404: ", so it was not found",
    413: ", so the request is too large",
    500: ", so its server failed",
}
# This advice is only for the model that our settings name.
CHECK_THE_URL = ": check OPENAI_MODEL, and that OPENAI_BASE_URL ends in /v1 (on Azure, /openai/v1)"
ADVICE_FOR_STATUS = {
    401: ": check OPENAI_API_KEY; a key set in the shell wins over .env",
    402: ": check the billing for OPENAI_API_KEY",
    403: ": check that OPENAI_API_KEY may use OPENAI_MODEL",
    404: CHECK_THE_URL,
    413: ": shorten it, or start a new thread",
}
OTHER_ADVICE = ": read its words in the log"


def advice_for(status: int, words: str, from_settings: bool) -> str:
    """The end of our error's message. `words` is all that the provider said."""
    if status == 402 and "max_tokens" in words:  # the credit covers only a shorter answer
        return ": add credit, or set a lower max_tokens"
    if not from_settings:
        return OTHER_ADVICE

    env = settings()
    if "/v1/responses" in words and not env.uses_responses_api:
        return ": it asks for the Responses API, so set OPENAI_USE_RESPONSES_API=true"
    if status == 404 and env.uses_responses_api and not env.uses_openai:
        other_fix = "If the server has no Responses API, unset OPENAI_USE_RESPONSES_API"
        return f"{CHECK_THE_URL}. {other_fix}"
    return ADVICE_FOR_STATUS.get(status, OTHER_ADVICE)
