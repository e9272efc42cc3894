"""Makes the `ChatOpenAI` that the settings name."""

from functools import lru_cache

import httpx
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from ..network import MODEL_IDLE_SECONDS, PooledTransport
from ..settings import OPENAI_URL, settings


class ConfiguredModel(ChatOpenAI):
    """A `ChatOpenAI` made from our settings. When it fails, we can name the setting to fix."""


def chat_model(config: RunnableConfig | None = None, *, retries: int = 2) -> ChatOpenAI:
    """The model that the settings name.

    Args:
        config: A node's config. It holds the `model` and the `hints` that a caller asked for.
        retries: How many more times to try after a failed request.
    """
    env = settings(needs_model=True)
    wanted = ensure_config(config)["configurable"]

    model = _build(
        name=wanted.get("model") or env.openai_model,
        base_url=env.openai_base_url or OPENAI_URL,
        api_key=env.openai_api_key or "none",  # a local server needs no key, but ChatOpenAI does
        temperature=env.openai_temperature,
        timeout=env.a2a_timeout,
        retries=retries,
        use_responses_api=env.uses_responses_api,
    )
    return model.model_copy(update={"extra_body": wanted.get("hints")})


@lru_cache  # building a model takes a millisecond, and copying one takes almost no time
def _build(
    name: str,
    base_url: str,
    api_key: str,
    temperature: float | None,
    timeout: float,
    retries: int,
    use_responses_api: bool,
) -> ConfiguredModel:
    # httpx logs each URL. So if this one holds a name and a password, we pass those separately.
    url = httpx.URL(base_url)
    login = (url.username, url.password) if url.userinfo else None
    transport = PooledTransport(MODEL_IDLE_SECONDS)

    return ConfiguredModel(
        model=name,
        base_url=str(url.copy_with(userinfo=b"")),
        api_key=SecretStr(api_key),
        temperature=temperature,
        timeout=timeout,
        max_retries=retries,
        use_responses_api=use_responses_api,
        store=False if use_responses_api else None,  # or the provider keeps each conversation
        http_client=httpx.Client(transport=transport, auth=login, follow_redirects=True),
        http_async_client=httpx.AsyncClient(transport=transport, auth=login, follow_redirects=True),
        # Our transport handles proxies, so these two turn off ChatOpenAI's own handling.
        openai_proxy=None,
        http_socket_options=(),
    )
