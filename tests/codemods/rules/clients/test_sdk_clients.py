from tests.codemods.harness import findings, fix, fixed_script, project


def test_a_client_in_the_same_process(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import asyncio
        from datetime import timedelta
        from mcp import McpError
        from mcp.server.fastmcp import Context, FastMCP
        from mcp.shared.memory import create_connected_server_and_client_session
        from pydantic import AnyUrl

        mcp = FastMCP("clock", log_level="ERROR")

        @mcp.tool()
        async def wait(seconds: float, ctx: Context) -> str:
            await ctx.info(message="waiting")
            await asyncio.sleep(seconds)
            return f"{ctx.fastmcp.name} {ctx.client_id}"

        @mcp.resource("clock://face")
        def face() -> str:
            return "round"

        async def main(patience: timedelta):
            async with create_connected_server_and_client_session(mcp._mcp_server) as session:
                print(session.get_server_capabilities().tools is not None)
                print([tool.name for tool in (await session.list_tools(cursor=None)).tools])
                print((await session.read_resource(AnyUrl("clock://face"))).contents[0].text)
                print((await session.call_tool("wait", {"seconds": 0}, patience)).content[0].text)
                try:
                    await session.call_tool("wait", {"seconds": 1}, read_timeout_seconds=timedelta(seconds=0.05))
                except McpError as error:
                    print(error.error.code == 408)

        asyncio.run(main(timedelta(minutes=1)))
        """,
    )
    assert "read_timeout_seconds=0.05" in text
    assert "connected_session(mcp)" in text


def test_clients_over_http(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import asyncio
        import socket
        import uvicorn
        from mcp import ClientSession
        from mcp.client.streamable_http import streamable_http_client, streamablehttp_client
        from mcp.server.fastmcp import FastMCP

        mcp = FastMCP("remote", log_level="ERROR", streamable_http_path="/here")

        async def main():
            listener = socket.create_server(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/here"
            server = uvicorn.Server(uvicorn.Config(mcp.streamable_http_app(), log_level="critical"))
            serving = asyncio.create_task(server.serve([listener]))
            async with streamablehttp_client(url, headers={"X-A": "b"}) as (read, write, session_id):
                async with ClientSession(read, write) as session:
                    print((await session.initialize()).serverInfo.name, len(session_id()))
            async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as session:
                print((await session.initialize()).protocolVersion)
            server.should_exit = True
            await serving

        asyncio.run(main())
        """,
    )
    assert "streamable_http_client(url) as (read, write)," in text


def test_what_the_http_client_can_no_longer_take_or_give_is_reported(tmp_path):
    source = """
        import httpx
        from mcp.client.streamable_http import streamable_http_client

        async def main():
            async with streamable_http_client("u", http_client=httpx.AsyncClient()) as (read, write, session_id):
                print(session_id())
        """
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP117", "MCP117"]


def test_other_objects_with_the_same_members_are_left_alone(tmp_path):
    source = """
        import logging
        from datetime import timedelta
        from mcp import ClientSession

        class Pager:
            def list_tools(self, cursor): ...
            def call_tool(self, name, arguments, read_timeout_seconds): ...
            def elicit(self, requestedSchema): ...

        Pager().list_tools(cursor="a"), Pager().call_tool("a", {}, timedelta(1)), Pager().elicit(requestedSchema={})
        logging.getLogger().info(message="a")
        """
    assert findings(project(tmp_path, source), "MCP1") == []


def test_an_oauth_callback_that_returns_a_pair_is_reported(tmp_path):
    source = """
        from mcp.client.auth import OAuthClientProvider

        async def callback():
            return "code", "state"

        async def other():
            return "a", "b"

        OAuthClientProvider("u", None, None, redirect_handler=other, callback_handler=callback)
        """
    assert [each.line for each in findings(project(tmp_path, source), "MCP118")] == [4]


def test_streams_are_followed_to_where_they_are_unpacked(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import asyncio
        import socket
        from contextlib import AsyncExitStack, asynccontextmanager
        from mcp.client.streamable_http import GetSessionIdCallback, streamable_http_client, streamablehttp_client

        listener = socket.create_server(("127.0.0.1", 0))
        URL = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"

        def transport(is_old):
            return streamablehttp_client(URL) if is_old else streamable_http_client(URL)

        @asynccontextmanager
        async def opened():
            async with streamable_http_client(URL) as streams:
                yield streams

        class Link:
            def __init__(self):
                self.transport = streamable_http_client(URL)

            async def visit(self):
                a, b, _ = await self.transport.__aenter__()
                await self.transport.__aexit__(None, None, None)

        async def main():
            async with AsyncExitStack() as stack:
                both: tuple[object, object, GetSessionIdCallback] = await stack.enter_async_context(
                    streamable_http_client(URL)
                )
                c, d, unused = both
                x, y, z = 1, 2, both
                e, f, _ = await stack.enter_async_context(streamable_http_client(URL))
                async def logged(entering):
                    return [await entering]

                k, m, _ = (await logged(stack.enter_async_context(streamable_http_client(URL))))[0]
            for is_old in (True, False):
                async with transport(is_old) as (g, h, _):
                    print(hasattr(g, "receive"), hasattr(h, "send"))
            async with opened() as (i, j, _):
                await Link().visit()
            async with streamable_http_client(URL) as sized:
                print(sized[2]() if len(sized) == 3 else None)

        asyncio.run(main())
        """,
    )
    assert "c, d, *unused = both" in text and "x, y, z = " in text and "e, f = await" in text


def test_a_session_id_that_is_read_later_is_reported(tmp_path):
    source = """
        from mcp.client.streamable_http import streamable_http_client

        async def main():
            async with streamable_http_client("u") as streams:
                read, write = streams[0], streams[1]
                print(streams[2]())
        """
    assert [each.source_line.strip() for each in fix(project(tmp_path, source))] == ["print(streams[2]())"]
