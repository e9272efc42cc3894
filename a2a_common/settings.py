"""Settings come from the environment, then from `.env` in the working directory."""

import os
import sys
from functools import lru_cache
from io import StringIO
from typing import Annotated, NoReturn

from charset_normalizer import from_path
from dotenv import dotenv_values, parser
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, ValidationError

from .errors import A2AError

Url = Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)).rstrip("/"))]
Secret = Annotated[str, Field(pattern=r"^[ -~]+$", repr=False, description="plain ASCII text")]
LOCAL_RESEARCHER = "http://127.0.0.1:8000/a2a"


class Settings(BaseModel, allow_inf_nan=False):
    openai_api_key: Secret = ""
    openai_base_url: Url = Field("", description="a URL like http://127.0.0.1:11434/v1")
    openai_model: str
    openai_temperature: float | None = Field(None, ge=0, le=2, description="a number from 0 to 2")
    researcher_url: Url = Field(LOCAL_RESEARCHER, description=f"a URL like {LOCAL_RESEARCHER}")
    a2a_token: Secret = ""
    a2a_timeout: float = Field(120, gt=0, description="a number of seconds above 0, like 30")
    a2a_models: str = ""


def settings(*, needs_model: bool = False) -> Settings:
    """Read afresh at each use, so that a notebook can set a key after its imports."""
    env = validated(*[os.getenv(name.upper(), "").strip() for name in Settings.model_fields])
    if needs_model and not (env.openai_api_key or env.openai_base_url):
        raise A2AError("no model is set up: set OPENAI_API_KEY or OPENAI_BASE_URL in .env")
    return env.model_copy()


@lru_cache(maxsize=1)
def validated(*values: str) -> Settings:
    given = {name: v for name, v in zip(Settings.model_fields, values, strict=True) if v}
    default = "gpt-4o-mini" if "openai_base_url" in given else "gpt-5.4-mini"  # gateways lag
    try:
        return Settings.model_validate({"openai_model": default} | given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        form = Settings.model_fields[name].description
        raise A2AError(f"{name.upper()} must be {form}: fix it in .env or your shell") from None


def settings_or_exit(*, needs_model: bool = False) -> Settings:
    try:
        return settings(needs_model=needs_model)
    except A2AError as error:
        refuse_to_start(error.message)


def refuse_to_start(why: str) -> NoReturn:
    print(f"error: {why}", file=sys.stderr)
    raise SystemExit(2)


if os.path.isfile(".env"):
    if (saved := from_path(".env").best()) is None or "\0" in (text := str(saved)):
        refuse_to_start(".env is not text in one encoding: save it again as UTF-8")
    # python-dotenv skips a line that it cannot read, which could leave a server with no token.
    skipped = "".join(b.original.string for b in parser.parse_stream(StringIO(text)) if b.error)
    if lost := ", ".join(name.upper() for name in Settings.model_fields if name.upper() in skipped):
        refuse_to_start(f"cannot read {lost} in .env: write NAME=value, and close any quotes")
    for key, value in dotenv_values(stream=StringIO(text)).items():
        if value and not os.getenv(key, "").strip():
            os.environ[key] = value
