"""The settings. They come from the environment, and then from `.env` in the working directory."""

import os
import sys
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Annotated, NoReturn
from urllib.parse import urlsplit

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, ValidationError

from .errors import A2AError

OPENAI_HOST = "api.openai.com"
OPENAI_URL = f"https://{OPENAI_HOST}/v1"
DEFAULT_MODEL = "gpt-5.4-mini"
UNREADABLE_FILE = "cannot read .env: save it again as UTF-8"
WRONG_SETTING_EXIT_CODE = 2  # argparse uses the same code for a wrong argument


def _checked_url(url: str) -> str:
    return str(HttpUrl(url)).rstrip("/")


Url = Annotated[str, AfterValidator(_checked_url)]
PLAIN_ASCII = r"^[ -~]+$"  # a secret travels in an HTTP header, which can hold nothing else
# If you add a secret setting, also add its name to SECRET_SETTINGS in log.py, to hide its value.
Secret = Annotated[str, Field(pattern=PLAIN_ASCII, repr=False, description="plain ASCII text")]


class Settings(BaseModel, allow_inf_nan=False):
    """`alias` is a setting's name in `.env`. `description` is shown when its value is wrong."""

    openai_api_key: Secret = Field(default="", alias="OPENAI_API_KEY")
    openai_base_url: Url = Field(
        default="", alias="OPENAI_BASE_URL", description="a URL like http://127.0.0.1:11434/v1"
    )
    openai_model: str = Field(default=DEFAULT_MODEL, alias="OPENAI_MODEL")
    openai_temperature: float | None = Field(
        default=None, alias="OPENAI_TEMPERATURE", ge=0, le=2, description="a number from 0 to 2"
    )
    openai_use_responses_api: bool | None = Field(
        default=None, alias="OPENAI_USE_RESPONSES_API", description="true or false"
    )
    researcher_url: Url = Field(
        default="http://127.0.0.1:8000/a2a",
        alias="RESEARCHER_URL",
        description="a URL like http://127.0.0.1:8000/a2a",
    )
    a2a_token: Secret = Field(default="", alias="A2A_TOKEN")
    a2a_timeout: float = Field(
        default=120, alias="A2A_TIMEOUT", gt=0, description="a number of seconds above 0, like 30"
    )
    a2a_models: str = Field(default="", alias="A2A_MODELS")

    @property
    def models(self) -> list[str]:
        """The models that a caller may ask the researcher for."""
        extra_models = self.a2a_models.replace(",", " ").split()
        return [self.openai_model, *extra_models]

    @property
    def uses_openai(self) -> bool:
        """Is the model at OpenAI itself, and not at a gateway or a local server?"""
        host = urlsplit(self.openai_base_url or OPENAI_URL).hostname or ""
        return host == OPENAI_HOST or host.endswith(f".{OPENAI_HOST}")  # eu.api.openai.com

    @property
    def uses_responses_api(self) -> bool:
        """Some of OpenAI's models take tools only on this newer API. Few other servers have it."""
        if self.openai_use_responses_api is None:
            return self.uses_openai
        return self.openai_use_responses_api


# Each field, under its name in `.env`.
_FIELDS = {field.alias or name: field for name, field in Settings.model_fields.items()}


def settings(*, needs_model: bool = False) -> Settings:
    """Read the settings as they are now, so that a notebook can set a key after its imports."""
    values = {name: os.getenv(name, "").strip() for name in _FIELDS}
    not_blank = {name: value for name, value in values.items() if value}
    env = _checked(**not_blank)

    if needs_model and not (env.openai_api_key or env.openai_base_url):
        raise A2AError("no model is set up: set OPENAI_API_KEY or OPENAI_BASE_URL in .env")
    return env.model_copy()  # a copy, so that nobody can change the cached one


def settings_or_exit(*, needs_model: bool = False) -> Settings:
    """For the start of a program: a wrong setting stops it, with one line that says why."""
    try:
        return settings(needs_model=needs_model)
    except A2AError as error:
        _refuse_to_start(error.message)


@lru_cache(maxsize=1)  # every request reads the settings, and they rarely change
def _checked(**values: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        form = _FIELDS[name].description
        raise A2AError(f"{name} must be {form}: fix it in .env or your shell") from None


def _load_env_file(path: str) -> None:
    """Copy the file's values into the environment. A value that is already set there wins."""
    saved = _read_env_file(path)

    # There is one exception. If the file names a server and a key, the key is for that server only.
    if "OPENAI_BASE_URL" in saved and "OPENAI_API_KEY" in saved:
        url_in_shell = os.getenv("OPENAI_BASE_URL", "").strip()
        if not url_in_shell:
            os.environ.pop("OPENAI_API_KEY", None)
        elif url_in_shell != saved["OPENAI_BASE_URL"]:
            del saved["OPENAI_API_KEY"]

    for name, value in saved.items():
        if not os.getenv(name, "").strip():
            os.environ[name] = value


def _read_env_file(path: str) -> dict[str, str]:
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError):
        _refuse_to_start(UNREADABLE_FILE)
    if "\0" in text:  # Windows PowerShell's `>>` has added UTF-16
        _refuse_to_start(UNREADABLE_FILE)

    # python-dotenv skips a line that it cannot read. That could leave a server with no token.
    lines = parse_stream(StringIO(text))
    bad_lines = [line for line in lines if line.error or (line.key and line.value is None)]
    skipped = "".join(line.original.string for line in bad_lines)
    lost = ", ".join(name for name in _FIELDS if name in skipped)
    if lost:
        _refuse_to_start(f"cannot read {lost} in .env: write NAME=value, and close any quotes")

    return {name: value for name, value in dotenv_values(stream=StringIO(text)).items() if value}


def _refuse_to_start(why: str) -> NoReturn:
    print(f"error: {why}", file=sys.stderr)
    raise SystemExit(WRONG_SETTING_EXIT_CODE)


if os.path.isfile(".env"):
    _load_env_file(".env")
