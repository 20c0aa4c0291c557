"""The SDK releases that rewritten code is for, and what they install. A test checks this against their wheels."""

from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

PYTHON = Version("3.11")
PROVISIONAL = SpecifierSet(">=2.4.1,<2.5")
"""The releases of `mcp` whose provisional middleware API the support templates are written for."""


class Release(NamedTuple):
    package: str
    floor: Version
    needs: dict[str, str]
    """Ranges of other distributions, also of those that it needs indirectly, and of those that cap one of these."""

    @property
    def target(self) -> SpecifierSet:
        return SpecifierSet(f">={self.floor},<{self.floor.major + 1}")

    @property
    def modern(self) -> SpecifierSet:
        return SpecifierSet(f">={self.floor.major}.0.0.dev0")

    @property
    def legacy(self) -> SpecifierSet:
        return SpecifierSet(f"<{self.floor.major}")


# OpenTelemetry releases these together, and each pins the others.
_STABLE_TELEMETRY = (
    *("api", "sdk", "proto", "exporter-otlp"),
    *(f"exporter-otlp-proto-{each}" for each in ("common", "grpc", "http")),
)
_BETA_TELEMETRY = (
    *("semantic-conventions", "exporter-prometheus", "util-http", "distro", "instrumentation"),
    *(f"instrumentation-{each}" for each in ("asgi", "fastapi", "httpx", "logging", "redis", "requests", "starlette")),
)

MCP = Release(
    "mcp",
    Version("2.4.1"),
    {
        "anyio": ">=4.10",
        "h11": ">=0.16",
        "httpcore": ">=1.0.9",
        "idna": ">=3.18",
        "httpx2": ">=2.10",
        "jsonschema": ">=4.20",
        "opentelemetry-api": ">=1.28",
        "opentelemetry-sdk": ">=1.28",
        "pydantic": ">=2.12",
        "pydantic-core": ">=2.41.1",
        "pyjwt": ">=2.10.1",
        "python-multipart": ">=0.0.9",
        "sse-starlette": ">=3",
        "starlette": ">=0.27",
        "typing-extensions": ">=4.14.1",
        "typing-inspection": ">=0.4.2",
        "uvicorn": ">=0.31.1",
    },
)
FASTMCP = Release(
    "fastmcp",
    Version("4.2"),
    MCP.needs
    | {
        "aiofile": ">=3.12.3",
        "caio": ">=0.12.1",
        "certifi": ">=2026.10.19",
        "cryptography": ">=45.0.1",
        "cyclopts": ">=4",
        "exceptiongroup": ">=1.2.2",
        "fastapi": ">=0.133",
        "joserfc": ">=1.7.6",
        "openapi-pydantic": ">=0.6",
        **{f"opentelemetry-{each}": ">=1.45.2" for each in _STABLE_TELEMETRY},
        **{f"opentelemetry-{each}": ">=0.66b2" for each in _BETA_TELEMETRY},
        "packaging": ">=24",
        "platformdirs": ">=4",
        "py-key-value-aio": ">=0.4.6,<0.6",
        "pyperclip": ">=1.10",
        "python-dotenv": ">=1.1",
        "python-multipart": ">=0.0.26",
        "pyyaml": ">=6,<7",
        "rich": ">=13.9.4",
        "starlette": ">=1.0.1",
        "typing-extensions": ">=4.15",
        "uncalled-for": ">=0.6.1",
        "uvicorn": ">=0.35",
        "watchfiles": ">=1",
        "websockets": ">=15.0.1",
    },
)
SDKS = {"mcp": MCP, "fastmcp": FASTMCP, "fastmcp-slim": FASTMCP}


class Dropped(NamedTuple):
    """A package that an old SDK installed."""

    requirement: str
    came_with: str = "mcp"
    still_with: tuple[str, ...] = ()
    """Distributions, or `name[extra]`, that install it today."""


_WITH_DOCKET = ("fastmcp[tasks]", "fastmcp-tasks", "pydocket")
DROPPED = {
    "httpx": Dropped("httpx>=0.27"),
    "httpx_sse": Dropped("httpx-sse>=0.4"),
    "certifi": Dropped("certifi", still_with=("httpx", "requests", "fastmcp")),
    "pydantic_settings": Dropped("pydantic-settings>=2.5", still_with=("fastmcp", "fastapi[all]")),
    "dotenv": Dropped(
        "python-dotenv>=1", still_with=("fastmcp", "mcp[cli]", "pydantic-settings", "dotenv", "uvicorn[standard]")
    ),
    "websockets": Dropped("websockets>=15", "mcp[ws]", ("fastmcp", "uvicorn[standard]")),
    "authlib": Dropped("authlib>=1.6", "fastmcp"),
    "diskcache": Dropped("diskcache>=5", "fastmcp"),
    "keyring": Dropped("keyring>=25", "fastmcp"),
    "httpcore": Dropped("httpcore>=1", still_with=("httpx",)),
    "sniffio": Dropped("sniffio>=1.1", still_with=("trio",)),
    "typer": Dropped("typer>=0.15", "fastmcp", ("mcp[cli]", "fastapi[standard]", *_WITH_DOCKET)),
    "redis": Dropped("redis>=5", "fastmcp", ("py-key-value-aio[redis]", "fakeredis", *_WITH_DOCKET)),
    "cloudpickle": Dropped("cloudpickle>=3", "fastmcp", _WITH_DOCKET),
    "prometheus_client": Dropped("prometheus-client>=0.21", "fastmcp", _WITH_DOCKET),
    "pythonjsonlogger": Dropped("python-json-logger>=3", "fastmcp", _WITH_DOCKET),
    **{
        name: Dropped(name.replace("_", "-"), "fastmcp")
        for name in ("fakeredis", "importlib_metadata", "more_itertools", "pathvalidate", "sortedcontainers")
    },
    "requests": Dropped("requests>=2.31", "fastmcp"),
    "werkzeug": Dropped("werkzeug>=3", "fastmcp", ("flask",)),
    "docket": Dropped("pydocket>=0.29", "fastmcp", _WITH_DOCKET),
}
"""By the name that is imported."""
