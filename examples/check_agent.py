"""Compares a running agent's envelope with ours, and exits 1 if they differ. It calls no model.

python examples/check_agent.py http://127.0.0.1:8000/a2a
"""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from typing import Any

import httpx

from a2a_common.envelope import VERSION, A2AMessage
from a2a_common.errors import A2AError
from a2a_common.log import excerpt
from a2a_common.network import client_for

Schema = dict[str, Any]
OURS = A2AMessage.model_json_schema()


def differences(about: dict[str, Any]) -> Iterator[str]:
    if about["version"] != VERSION:
        yield f"error: it speaks version {about['version']!r}, and we speak {VERSION}"
    theirs = about["schema"]
    required, fields = set(theirs.get("required", ())), theirs["properties"]
    for name, field in OURS["properties"].items():
        if name not in fields:
            yield f"error: `{name}` is missing there: renamed or removed"
        elif (there := types(fields[name], theirs)) != (here := types(field, OURS)):
            yield f"error: `{name}` is {sorted(there)} there, and {sorted(here)} here"
        elif name in OURS["required"] and name not in required:
            yield f"error: `{name}` is optional there, and required here"
    for name in sorted(required - set(OURS["required"])):
        yield f"error: `{name}` is required there, and we need not send it"
    for name in sorted(fields.keys() - OURS["properties"].keys() - required):
        yield f"warning: `{name}` is a new optional field there"


def types(field: Schema, root: Schema) -> set[str]:
    """The JSON types or the fixed values that a field allows, however the schema spells them."""
    if "$ref" in field:
        return types(root["$defs"][field["$ref"].rpartition("/")[2]], root)
    if "anyOf" in field:
        return set().union(*(types(choice, root) for choice in field["anyOf"]))
    kinds = field.get("enum") or field.get("type", "any")
    return set(map(str, kinds if isinstance(kinds, list) else [kinds]))


async def check(url: str) -> list[str]:
    try:
        async with asyncio.timeout(10), client_for(url) as client:
            response = await client.get(url.rstrip("/"))
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, A2AError) as error:
        return [f"error: cannot reach {url} ({type(error).__name__}): check the URL, or start it"]
    try:
        return list(differences(response.raise_for_status().json()))
    except (httpx.HTTPStatusError, ValueError, LookupError, TypeError, AttributeError):
        return [f"error: {url} answered HTTP {response.status_code}, with no version and schema"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("url", help="like http://127.0.0.1:8000/a2a")
    findings = asyncio.run(check(parser.parse_args().url))
    for line in findings or ["ok: its envelope matches ours"]:
        print(excerpt(line))
    return int(any(line.startswith("error") for line in findings))


if __name__ == "__main__":
    sys.exit(main())
