"""MCP120 and MCP121: tests and annotations move with the code."""

from tests.codemods.harness import fix, project, run

SERVER = """
    from mcp.server import Server

    server = Server("s")


    def caller(server: Server) -> str:
        return server.request_context.session.client_params.clientInfo.name


    def is_folder(drive_file):
        return drive_file["mimeType"] == "folder"


    @server.call_tool()
    async def call(name, arguments):
        return []
    """
TEST = """
    import dataclasses
    from unittest.mock import Mock, patch

    from server import caller, is_folder, server

    import conftest


    @dataclasses.dataclass
    class Params:
        clientInfo: object


    INFO = type("Info", (), {"name": "me"})
    for params in (Params(clientInfo=INFO), type("P", (), {"clientInfo": INFO}), Mock(**{"clientInfo.name": "me"})):
        conftest.serve(Mock(client_params=params))
        print(caller(server), is_folder(Mock(return_value={"mimeType": "folder", "clientInfo": 1})()))
    """
CONFTEST = """
    from mcp.server.lowlevel.server import request_ctx
    from mcp.shared.context import RequestContext


    def serve(session):
        request_ctx.set(RequestContext(1, None, session, lifespan_context={}))
    """


def test_fakes_and_a_request_context_move_with_the_code(tmp_path):
    start = "import sys\nsys.path.append('tests')\nimport test_caller\n"
    files = {"server.py": SERVER, "tests/test_caller.py": TEST, "tests/conftest.py": CONFTEST, "start.py": start}
    before = run(project(tmp_path, files), "mcp1", "start.py")
    assert fix(tmp_path) == []
    assert run(tmp_path, "mcp2", "start.py") == before == "me True\n" * 3
    assert '"clientInfo": 1' in (tmp_path / "tests/test_caller.py").read_text()


def test_annotations_name_the_subclass_that_has_the_member(tmp_path):
    more = "def other(app):\n        return app.request_context\n"
    assert fix(project(tmp_path, SERVER + more)) == []
    assert "def caller(server: ContextServer)" in (tmp_path / "server.py").read_text()
    assert run(tmp_path, "mcp2") == ""


def test_a_stubbed_question_still_answers(tmp_path):
    server = """
        from fastmcp import Context, FastMCP

        mcp = FastMCP("s")

        @mcp.tool
        async def poem(ctx: Context) -> str:
            return (await ctx.sample("A poem")).text
        """
    test = """
        import asyncio
        from unittest.mock import AsyncMock

        from server import poem

        ctx = AsyncMock()
        ctx.sample.return_value.text = "roses"
        print(asyncio.run(poem(ctx)))
        """
    assert fix(project(tmp_path, {"server.py": server, "test_poem.py": test}, "fastmcp>=3,<4")) == []
    assert run(tmp_path, "fastmcp4", "test_poem.py") == "roses\n"


def test_a_private_name_is_given_its_public_one(tmp_path):
    source = """
        from mcp import ServerSession
        from mcp.server import Server

        def look(session: ServerSession, server: Server):
            return hasattr(session, "_client_params") and session._client_params, server._make_error_result("no")
        """
    assert [each.remedy for each in fix(project(tmp_path, source))] == [
        "Return `CallToolResult(content=..., is_error=True)`."
    ]
    assert 'hasattr(session, "client_params") and session.client_params' in (tmp_path / "server.py").read_text()
