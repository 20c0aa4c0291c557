"""`fastmcp` 4 checks the `Host` and `Origin` headers when `run()` serves HTTP on a loopback address.

That stops DNS rebinding. It also refuses a reverse proxy or a tunnel on the same machine that passes the public host
name on. The fix does not turn a security check off for you: if the server is reached that way, pass
`allowed_hosts=["mcp.example.com"]` to `run()`.
"""

from collections.abc import Iterator

from codemods.model.classes import is_test
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import is_native
from codemods.sdks.fastmcp.objects import server_calls
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_HTTP = ("http", "streamable-http", "sse")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CHOICES = ("allowed_hosts", "host_origin_protection")


@rule("MCP520", "host-check", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for call, method in server_calls(project, "run", "run_async", "run_http_async"):
        transport, host = argument(call, "transport", 0), argument(call, "host")
        is_http = method.attr.value == "run_http_async" or (transport and project.constant(transport.value) in _HTTP)
        is_loopback = project.constant(host.value) in _LOOPBACK if host else not any(each.star for each in call.args)
        if not is_http or not is_loopback or any(argument(call, each) for each in _CHOICES):
            continue
        if not is_test(project, call) and not is_native(project, call):
            message = "On a loopback address, requests for any other host name are now refused"
            yield Hit(method, message, remedy="Behind a reverse proxy, pass its host name in `allowed_hosts`.")
