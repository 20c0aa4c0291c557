"""Where the names of the old SDKs are now. `mcp_support` is the generated module."""

from functools import cache

from codemods.surface.tables import NEWEST, canonical, surface, surfaces_for

_TASKS = "mcp.shared.experimental.tasks"
_PROVIDERS = "fastmcp.server.auth.providers"

MODULES = {
    "mcp.server.fastmcp": "mcp.server.mcpserver",
    "mcp.shared.version": "mcp.types.version",
    "fastmcp.server.proxy": "fastmcp.server.providers.proxy",
    "fastmcp.server.openapi": "fastmcp.server.providers.openapi",
    "fastmcp.experimental.server.openapi": "fastmcp.server.providers.openapi",
    "fastmcp.experimental.utilities.openapi": "fastmcp.utilities.openapi",
    "fastmcp.experimental.sampling.handlers": "fastmcp.client.sampling.handlers",
    "fastmcp.server.auth.authorization": "fastmcp.server.auth",
    "fastmcp.server.apps": "fastmcp.apps",
    "fastmcp.server.app": "fastmcp.apps",
    "fastmcp.server.tasks.config": "fastmcp.utilities.tasks",
    "fastmcp.server.tasks": "fastmcp.utilities.tasks",
    "fastmcp.tools.tool": "fastmcp.tools",
    "fastmcp.resources.resource": "fastmcp.resources",
    "fastmcp.prompts.prompt": "fastmcp.prompts",
}
RENAMED = {
    "FastMCP": "MCPServer",
    "FastMCPError": "MCPServerError",
    "McpError": "MCPError",
    **{
        f"Cachable{name}": f"Cacheable{name}"
        for name in ("ToolResult", "PromptResult", "Message", "ResourceContent", "ResourceResult")
    },
    "Content": "ContentBlock",
    "ResourceReference": "ResourceTemplateReference",
    "SUPPORTED_PROTOCOL_VERSIONS": "HANDSHAKE_PROTOCOL_VERSIONS",
    **{
        f"{side}{kind}Type": side + kind
        for side in ("Client", "Server")
        for kind in ("Request", "Notification", "Result")
    },
}
MOVED = {
    "mcp.server.fastmcp.server.FastMCP": "mcp.server.MCPServer",
    "mcp.server.fastmcp.server.StreamableHTTPASGIApp": "mcp.server.streamable_http_manager.StreamableHTTPASGIApp",
    "mcp.shared.context.RequestContext": "mcp.server.ServerRequestContext",
    "mcp.server.lowlevel.server.request_ctx": "mcp_support.request_ctx",
    "mcp.server.experimental.request_context.Experimental": "mcp_support.TaskRequest",
    "mcp.server.experimental.task_context.ServerTaskContext": "mcp_support.ServerTaskContext",
    "mcp.server.experimental.task_support.TaskSupport": "mcp_support.TasksExtension",
    "mcp.client.experimental.task_handlers.ExperimentalTaskHandlers": "mcp_support.ClientTasks",
    f"{_TASKS}.store.TaskStore": "mcp_support.TaskStore",
    f"{_TASKS}.in_memory_task_store.InMemoryTaskStore": "mcp_support.InMemoryTaskStore",
    f"{_TASKS}.message_queue.InMemoryTaskMessageQueue": "mcp_support.RunningTasks",
    f"{_TASKS}.message_queue.TaskMessageQueue": "mcp_support.RunningTasks",
    f"{_TASKS}.context.TaskContext": "mcp_support.TaskContext",
    **{
        f"{_TASKS}.helpers.{name}": f"mcp_support.{name}"
        for name in ("is_terminal", "create_task_state", "cancel_task", "task_execution")
    },
    "mcp.shared.memory.create_connected_server_and_client_session": "mcp_support.connected_session",
    "mcp.client.streamable_http.streamablehttp_client": "mcp_support.http_streams",
    "mcp.client.streamable_http.GetSessionIdCallback": "mcp_support.GetSessionIdCallback",
    "mcp.shared.session.ProgressFnT": "mcp.shared.dispatcher.ProgressFnT",
    **{f"mcp.shared.context.{name}": f"mcp.server.context.{name}" for name in ("LifespanContextT", "RequestT")},
    "fastmcp.Image": "fastmcp.utilities.types.Image",
    "fastmcp.tools.tool.ParsedFunction": "fastmcp.tools.function_parsing.ParsedFunction",
    "fastmcp.server.auth.BearerAuthProvider": "fastmcp.server.auth.JWTVerifier",
    f"{_PROVIDERS}.bearer.BearerAuthProvider": f"{_PROVIDERS}.jwt.JWTVerifier",
    f"{_PROVIDERS}.bearer.RSAKeyPair": f"{_PROVIDERS}.jwt.RSAKeyPair",
    "fastmcp.server.providers.skills.SkillsProvider": "fastmcp.server.providers.skills.SkillsDirectoryProvider",
    "fastmcp.server.providers.SkillsProvider": "fastmcp.server.providers.skills.SkillsDirectoryProvider",
    **{
        f"fastmcp.server.dependencies.{name}": f"fastmcp_tasks.dependencies.{name}"
        for name in ("CurrentDocket", "CurrentWorker")
    },
    **{
        f"fastmcp.server.auth.oauth_proxy.{name}": f"fastmcp.server.auth.oauth_proxy.models.{name}"
        for name in (
            *("ClientCode", "JTIMapping", "OAuthTransaction"),
            *("ProxyDCRClient", "RefreshTokenMetadata", "UpstreamTokenSet"),
        )
    },
    **{
        f"fastmcp.server.auth.oauth_proxy.{name}": f"fastmcp.server.auth.oauth_proxy.ui.{name}"
        for name in ("create_consent_html", "create_error_html")
    },
    "mcp.types.AnyUrl": "pydantic.AnyUrl",
    "mcp.types.FileUrl": "pydantic.FileUrl",
    "mcp.types.BaseModel": "pydantic.BaseModel",
    "mcp.types.Field": "pydantic.Field",
    "mcp.types.Any": "typing.Any",
}
SPELLED_OUT = {
    **{f"mcp.types.TASK_{mode.upper()}": f'"{mode}"' for mode in ("forbidden", "optional", "required")},
    **{
        f"mcp.types.TASK_STATUS_{status.upper()}": f'"{status}"'
        for status in ("working", "input_required", "completed", "failed", "cancelled")
    },
    "mcp.types.Cursor": "str",
    "mcp.types.TaskExecutionMode": "str",
}
"""Constants and aliases that are gone, with the code that takes their place."""


def exists_now(name: str) -> bool:
    return surface(NEWEST[name.partition(".")[0]]).locate(name) is not None


def existed(name: str) -> bool:
    newest = NEWEST[name.partition(".")[0]]
    return any(each.locate(name) for each in surfaces_for(name) if each.release != newest)


@cache
def current_name(name: str) -> str | None:
    """The name by which to import an SDK module, or something in one, today. None if it is gone."""
    if exists_now(name) and name.rpartition(".")[2] != "SUPPORTED_PROTOCOL_VERSIONS":
        return name
    origin = canonical(name)
    if moved := MOVED.get(origin) or MOVED.get(name):
        return moved
    if origin.startswith("mcp.types.") and exists_now(origin):
        return origin
    for candidate in (name, origin):
        prefix = next((each for each in MODULES if f"{candidate}.".startswith(f"{each}.")), "")
        module, _, last = (MODULES.get(prefix, "") + candidate.removeprefix(prefix)).rpartition(".")
        for successor in (f"{module}.{RENAMED.get(last, last)}", f"{module}.{last}", f"{module}.base.{last}"):
            if exists_now(successor):
                return successor
    module, _, last = name.rpartition(".")
    # Before 1.2 this package was the low-level server's own module, with all that it imported.
    early = (f"mcp.{last}", f"mcp.server.lowlevel.server.{last}") if module == "mcp.server" else ()
    return next((current_name(canonical(each)) for each in early if existed(each) and not existed(name)), None)
