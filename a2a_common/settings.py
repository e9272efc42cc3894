"""Settings come from the environment, then from `.env` in the working directory."""

import os
import sys
from io import StringIO
from typing import Annotated

from charset_normalizer import from_path
from dotenv import dotenv_values
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, ValidationError

from a2a_common.errors import A2AError

Url = Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)).rstrip("/"))]
Secret = Annotated[str, Field(pattern=r"^[ -~]+$", repr=False, description="plain ASCII text")]


class Settings(BaseModel, allow_inf_nan=False):
    openai_api_key: Secret = ""
    openai_base_url: Url = Field("", description="a URL like http://127.0.0.1:11434/v1")
    openai_model: str = Field("gpt-4o-mini", description="a model's name")
    openai_temperature: float | None = Field(None, ge=0, le=2, description="a number from 0 to 2")
    researcher_url: Url = Field(
        "http://127.0.0.1:8000/a2a", description="a URL like http://127.0.0.1:8000/a2a"
    )
    a2a_token: Secret = ""
    a2a_timeout: float = Field(120, gt=0, description="a number of seconds above 0, like 30")
    a2a_models: str = Field("", description="models' names, with commas between them")


def settings(*, needs_model: bool = False) -> Settings:
    """Read afresh at each use, so that a notebook can set a key after its imports."""
    values = {name: os.getenv(name.upper(), "").strip() for name in Settings.model_fields}
    try:
        env = Settings.model_validate({name: value for name, value in values.items() if value})
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        form = Settings.model_fields[name].description
        raise A2AError(f"{name.upper()} must be {form}: fix it in .env or your shell") from None
    if needs_model and not (env.openai_api_key or env.openai_base_url):
        raise A2AError("no model is set up: set OPENAI_API_KEY or OPENAI_BASE_URL in .env")
    return env


def settings_or_exit(*, needs_model: bool = False) -> Settings:
    """For the start of a service: a bad setting is one line and exit code 2."""
    try:
        return settings(needs_model=needs_model)
    except A2AError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


if os.path.isfile(".env"):
    if (saved := from_path(".env").best()) is None or "\0" in str(saved):
        print("error: .env is not text in one encoding: save it again as UTF-8", file=sys.stderr)
        raise SystemExit(2)
    for key, value in dotenv_values(stream=StringIO(str(saved))).items():
        if value and not os.getenv(key, "").strip():
            os.environ[key] = value
