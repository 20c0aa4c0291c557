from tests.codemods.harness import findings, fix, fixed_script, project


def test_a_stores_times_and_results_and_a_client_of_tasks(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import anyio
        from datetime import UTC, datetime
        from mcp import types
        from mcp.server import Server
        from mcp.shared.memory import create_connected_server_and_client_session

        noon = datetime(2026, 1, 2, 12, tzinfo=UTC)
        task = types.Task(taskId="a", status="working", createdAt=noon, lastUpdatedAt=noon, ttl=None)
        print(task.createdAt.hour, task.createdAt < datetime.now(UTC), task.lastUpdatedAt.isoformat())
        print(types.Result.model_validate({"content": [1]}).model_dump(exclude_none=True)["content"])

        server = Server("jobs")
        server.experimental.enable_tasks()

        @server.list_tools()
        async def tools():
            return [types.Tool(name="job", inputSchema={}, execution=types.ToolExecution(taskSupport="optional"))]

        @server.call_tool()
        async def call(name, arguments):
            async def work(task):
                return types.CallToolResult(content=[types.TextContent(type="text", text="done")])

            return await server.request_context.experimental.run_task(work)

        async def main():
            async with create_connected_server_and_client_session(server) as session:
                created = await session.experimental.call_tool_as_task("job", {})
                result = await session.experimental.get_task_result(created.task.taskId, types.CallToolResult)
                print(result.content[0].text)

        anyio.run(main)
        """,
    )
    assert "enable_tasks(server)" in text
    assert "LegacyTaskClient(session).call_tool_as_task" in text


def test_tasks_on_the_inner_server_are_reported(tmp_path):
    source = "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP('x')\nmcp._mcp_server.experimental.enable_tasks()\n"
    assert "MCP421" in [each.code for each in fix(project(tmp_path, source))]


def test_look_alikes_are_left_alone(tmp_path):
    source = """
        import jax
        from mcp import types

        def look(capabilities: types.ClientCapabilities, row, flags):
            return capabilities.experimental, jax.experimental.get_task, flags.experimental, {"createdAt": row}
        """
    assert findings(project(tmp_path, source), "MCP42") == []
