import pytest

from tests.codemods.harness import findings, fix, fixed_server, project, run
from tests.codemods.rules.questions.asking import calling, eventually
from tests.codemods.sdks.test_lowlevel import serving

WATCHED = """
        server = Server("watched")
        watchers = set()

        @server.list_resources()
        async def resources():
            return []

        @server.subscribe_resource()
        async def subscribe(uri):
            watchers.add(str(uri))

        @server.list_tools()
        async def tools():
            return [types.Tool(name="touch", inputSchema={"type": "object"})]

        @server.call_tool()
        async def call(name, arguments):
            for uri in watchers:
                await server.request_context.session.send_resource_updated(uri)
            return [types.TextContent(type="text", text=str(len(watchers)))]
        """


def methods(caller):
    caller.send("tools/list")
    return [each["method"] for each in caller.notifications]


@pytest.mark.parametrize("modern", [True, False])
def test_a_subscriber_of_either_era_hears_of_an_update(tmp_path, modern):
    assert fix(project(tmp_path, serving(WATCHED))) == []
    with calling(tmp_path, "mcp2", modern=modern) as caller:
        if modern:
            caller.start("subscriptions/listen", notifications={"resourceSubscriptions": ["note://a"]})
            eventually(lambda: "notifications/subscriptions/acknowledged" in methods(caller))
        else:
            caller.send("resources/subscribe", uri="note://a")
        assert caller.call("touch") == "1"
        eventually(lambda: "notifications/resources/updated" in methods(caller))
        assert methods(caller).count("notifications/resources/updated") == 1


def test_a_tools_only_server_acknowledges_a_listener(tmp_path):
    body = """
        def build():
            return Server("plain")

        server = build()

        @server.list_tools()
        async def tools():
            return []
        """
    assert fix(project(tmp_path, serving(body))) == []
    with calling(tmp_path, "mcp2", modern=True) as caller:
        assert "result" in caller.send("subscriptions/listen", notifications={"toolsListChanged": True})
        assert [each["params"]["notifications"] for each in caller.notifications] == [{}]
        assert caller.send("server/discover")["result"]["capabilities"]["tools"] == {"listChanged": False}


def test_stored_subscribers_are_found_again_and_listeners_told_once(tmp_path):
    body = """
        server = Server("watched")
        watchers = set()

        @server.subscribe_resource()
        async def subscribe(uri):
            if uri.host == "secret":
                raise PermissionError
            watchers.add(server.request_context.session)

        @server.unsubscribe_resource()
        async def unsubscribe(uri):
            watchers.remove(server.request_context.session)

        @server.call_tool()
        async def call(name, arguments):
            for session in watchers:
                await session.send_resource_updated("note://a")
            return [types.TextContent(type="text", text=str(len(watchers)))]
        """
    assert fix(project(tmp_path, serving(body))) == []
    with calling(tmp_path, "mcp2", modern=False) as caller:
        caller.send("resources/subscribe", uri="note://a")
        assert caller.call("touch") == "1"
        caller.send("resources/unsubscribe", uri="note://a")
        assert (caller.call("touch"), methods(caller)) == ("0", ["notifications/resources/updated"])
    with calling(tmp_path, "mcp2", modern=True) as caller:
        wanted = {"resourceSubscriptions": ["note://a", "note://secret"]}
        stream = caller.start("subscriptions/listen", notifications=wanted)
        eventually(lambda: methods(caller))
        assert caller.notifications[0]["params"]["notifications"] == {"resourceSubscriptions": ["note://a"]}
        assert caller.call("touch") == "1"
        eventually(lambda: methods(caller)[1:] == ["notifications/resources/updated"])
        caller.write(method="notifications/cancelled", params={"requestId": stream})
        eventually(lambda: caller.call("touch") == "0")


def test_list_changes_and_progress_of_a_high_level_server(tmp_path):
    source = """
        import sys
        from mcp.server.fastmcp import Context, FastMCP

        mcp = FastMCP("growing")

        @mcp.tool()
        async def grow(ctx: Context) -> str:
            if ctx.request_context.meta and (token := ctx.request_context.meta.progressToken):
                await ctx.session.send_progress_notification(token, 1, 2)
            await ctx.session.send_tool_list_changed()
            return "grown"

        mcp.run("streamable-http" if "--http" in sys.argv else "stdio")
        """
    text = fixed_server(tmp_path, source, [{"tool": "grow"}])
    assert "subscriptions=change_bus" in text
    assert "progress_on_request_stream(mcp)" in text


def test_look_alikes_are_left_alone(tmp_path):
    source = """
        from mcp.server.fastmcp import Context, FastMCP

        mcp = FastMCP("x")

        class Feed:
            def send_resource_updated(self): ...

        async def report(ctx: Context):
            Feed().send_resource_updated()
            await ctx.session.send_progress_notification(1, 1, related_request_id=ctx.request_id)
        """
    assert findings(project(tmp_path, source), "MCP44") == []


def test_a_browser_may_send_the_new_headers(tmp_path):
    source = """
        from mcp.server.fastmcp import FastMCP
        from starlette.middleware.cors import CORSMiddleware

        ALLOWED = [
            "content-type",
            "mcp-session-id",  # for resuming
            "mcp-protocol-version",
        ]
        app = CORSMiddleware(FastMCP("x").streamable_http_app(), allow_origins=["*"], allow_headers=ALLOWED)
        by_hand = {"Access-Control-Allow-Headers": "Content-Type, Mcp-Session-Id"}
        anything = CORSMiddleware(app, allow_headers=["*"])
        print([each for each in app.allow_headers if each.startswith("mcp")], *by_hand.values())
        """
    assert len(findings(project(tmp_path, source), "MCP451")) == 2
    assert fix(tmp_path) == []
    assert run(tmp_path, "mcp2") == (
        "['mcp-method', 'mcp-name', 'mcp-protocol-version', 'mcp-session-id'] "
        "Content-Type, Mcp-Session-Id, MCP-Protocol-Version, Mcp-Method, Mcp-Name\n"
    )
