import copy
import json
import os
import pkgutil
import re
from typing import Any

import fastmcp
from dotenv import dotenv_values
from fastmcp.server.dependencies import get_http_headers


def auth_from_environment(provider: Any = None, /, **arguments: Any) -> Any:
    """Make the provider that FASTMCP_SERVER_AUTH names, from FASTMCP_SERVER_AUTH_*. FastMCP no longer reads them."""
    found = {**dotenv_values(os.getenv("FASTMCP_ENV_FILE", ".env")), **os.environ}
    variables = {name.lower(): value for name, value in found.items() if value}
    if provider is None and "fastmcp_server_auth" not in variables:
        return None
    provider = provider or pkgutil.resolve_name(variables["fastmcp_server_auth"])
    for name, value in variables.items():
        match = re.fullmatch(r"fastmcp_server_auth_(?:aws_)?([a-z0-9]+)_(\w+)", name)
        if match and any(match[1] in cls.__name__.lower() for cls in provider.__mro__):
            is_json = value.startswith("[") or name.endswith("_seconds")
            arguments.setdefault(match[2], json.loads(value) if is_json else value)
    return provider(**arguments)


def update_settings(**values: Any) -> None:
    """Set FastMCP's defaults for `run()` and `http_app()`. None leaves a setting as it is."""
    for name, value in values.items():
        if value is not None:
            setattr(fastmcp.settings, name, value)


def accept_any_host() -> None:
    """Serve a reverse proxy or a tunnel on loopback. Delete this if there is none: the check stops DNS rebinding."""
    if fastmcp.settings.http_host_origin_protection is None:
        fastmcp.settings.http_host_origin_protection = False


def callers_headers(request: Any) -> Any:
    """An httpx `auth` that calls the API as the MCP caller: their headers and token replace the client's."""
    headers = get_http_headers(include={"authorization", "cookie"})
    request.headers.update({name: value for name, value in headers.items() if not name.startswith("mcp-")})
    return request


def callers_cookies(request: Any) -> Any:
    """An httpx `auth` that sends the MCP caller's cookies to the API, unless the client has its own."""
    if cookie := get_http_headers(include={"cookie"}).get("cookie"):
        request.headers.setdefault("cookie", cookie)
    return request


def with_auth(client: Any, auth: Any) -> Any:
    """A copy of an httpx client, so that other users of the client send nothing of the caller's."""
    client = copy.copy(client)
    client.auth = client.auth or auth
    return client
