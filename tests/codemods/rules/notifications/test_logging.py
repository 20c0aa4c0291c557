from tests.codemods.harness import findings, fix, fixed_server, project, run
from tests.codemods.sdks.test_lowlevel import serving

TOOL = """
        server = Server("logs")

        @server.list_tools()
        async def tools():
            return [types.Tool(name="talk", inputSchema={"type": "object"})]

        @server.call_tool()
        async def call(name, arguments):
            for level in levels.ORDER:
                if levels.wanted(level):
                    await server.request_context.session.send_log_message(level, level)
            return []

        @server.set_logging_level()
        async def set_level(level):
            levels.choose(level)
        """
LEVELS = """
    ORDER = ["debug", "info", "warning", "error"]
    floor = 3

    def choose(name):
        global floor
        {store}

    def wanted(level):
        return ORDER.index(level) >= floor
    """


def files(store):
    return {"server.py": serving("\n        import levels\n" + TOOL), "levels.py": LEVELS.format(store=store)}


def test_a_stored_threshold_gives_way_to_the_requests_level(tmp_path):
    calls = [{"tool": "talk", "log_level": level} for level in ("debug", "warning")]
    fixed_server(tmp_path, files("floor = ORDER.index(name)"), calls)
    assert ">= log_threshold(floor, lambda name: ORDER.index(name))" in (tmp_path / "after/levels.py").read_text()


def test_a_threshold_whose_conversion_cannot_be_repeated_is_reported(tmp_path):
    store = "rank = ORDER.index(name)\n        floor = rank"
    assert [each.code for each in fix(project(tmp_path, files(store)))] == ["MCP411"]


def test_a_level_that_is_not_stored_is_left_alone(tmp_path):
    assert findings(project(tmp_path, files("print(name)")), "MCP411") == []


def test_protocol_logging_becomes_standard_logging_only_on_request(tmp_path):
    source = """
        import asyncio
        from mcp.server.fastmcp import Context

        async def work(ctx: Context):
            await ctx.warning("100% done")
            await ctx.log("alert", message="fire")

        if __name__ == "__main__":
            import logging, sys
            logging.basicConfig(stream=sys.stdout, format="%(levelname)s %(message)s")
            asyncio.run(work(None))
        """
    fix(project(tmp_path, source))
    assert "await ctx.warning" in (tmp_path / "server.py").read_text()
    fix(tmp_path, unsafe_fixes=True)
    assert run(tmp_path, "mcp2") == "WARNING 100% done\nCRITICAL fire\n"
