from tests.codemods.harness import MODERN, findings, fix, fixed_script, lines, project


def test_fields_are_renamed_by_type_and_look_alikes_stay(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from dataclasses import dataclass
        from mcp import types

        @dataclass
        class Vendor:
            inputSchema: dict

        def listed() -> list[types.Tool]:
            return [types.Tool(name="t", inputSchema={"type": "object"})]

        vendor = Vendor(inputSchema={"v": 1})
        for tool in listed():
            print({"inputSchema": tool.inputSchema}, vendor.inputSchema, getattr(tool, "inputSchema", None))
            print(hasattr(tool, "outputSchema"), tool.model_copy(update={"inputSchema": {"a": 1}}).inputSchema)
            print(tool.model_dump(exclude_none=True), tool.model_dump_json(include={"inputSchema"}))
            match tool:
                case types.Tool(inputSchema=schema):
                    print(schema)
        """,
    )
    assert 'types.Tool(name="t", input_schema={"type": "object"})' in text
    assert 'Vendor(inputSchema={"v": 1})' in text
    assert '{"inputSchema": tool.input_schema}, vendor.inputSchema' in text


def test_an_unknown_object_is_rewritten_only_by_a_name_peculiar_to_mcp(tmp_path):
    source = "import mcp\n\ndef show(thing):\n    return thing.isError, thing.mimeType\n"
    assert fix(project(tmp_path, source)) == []
    assert "thing.is_error, thing.mimeType" in (tmp_path / "server.py").read_text()


def test_an_unknown_object_gets_a_warning_when_the_project_has_such_a_field(tmp_path):
    source = "import mcp\n\nclass Reply:\n    isError: bool\n\ndef show(thing):\n    return thing.isError\n"
    assert [(each.severity, each.fix) for each in findings(project(tmp_path, source), "MCP106")] == [
        ("warning", "manual")
    ]


def test_a_dump_is_left_alone_without_camel_case_or_in_ported_code(tmp_path):
    source = "from mcp.types import {0}\n\ndef dump(model: {0}):\n    return model.model_dump()\n"
    assert findings(project(tmp_path / "a", source.format("ErrorData")), "MCP109") == []
    assert findings(project(tmp_path / "b", source.format("Tool"), MODERN), "MCP109") == []
    assert len(findings(project(tmp_path / "c", source.format("Tool")), "MCP109")) == 1


def test_a_field_that_would_be_dropped_is_an_error(tmp_path):
    source = """
        from mcp.types import TextContent
        TextContent(type="text", text="a", _meta={})
        TextContent(type="text", text="a", colour="red")
        """
    assert lines(project(tmp_path, source), "MCP108") == ['TextContent(type="text", text="a", colour="red")']


def test_uris(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from mcp.types import Resource, Root
        from pydantic import AnyUrl, FileUrl

        def make(where):
            return Resource(uri=where, name="n")

        page = make(AnyUrl("https://Example.org"))
        print(page.uri, page.uri.host, page.uri == AnyUrl("https://example.org/"))
        print(Resource(uri="note://a", name="a").uri, Root(uri=FileUrl("file:///a")).uri.path)
        """,
    )
    assert 'Resource(uri="note://a"' in text
    assert 'Root(uri=FileUrl("file:///a")).uri.path' in text


def test_union_wrappers(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from pathlib import Path
        from mcp import types
        from mcp.types import JSONRPCMessage

        def method(note: types.ServerNotification):
            return note.root.method

        print(method(types.ServerNotification(types.ToolListChangedNotification())), Path("/a").root)
        print(JSONRPCMessage.model_validate_json('{"jsonrpc": "2.0", "method": "m"}').root.method)
        """,
    )
    assert "print(method(types.ToolListChangedNotification())" in text
    assert 'Path("/a").root' in text


def test_request_meta(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from mcp import types

        def tokens(params: types.CallToolRequestParams):
            meta = params.meta
            return f"{params.meta.progressToken}", getattr(meta, "progressToken", None), params.meta.trace

        wire = {"name": "n", "_meta": {"progressToken": 4, "trace": "t"}}
        print(tokens(types.CallToolRequestParams.model_validate(wire)))
        print(types.ProgressNotificationParams(progressToken=1, progress=2).progressToken)
        """,
    )
    assert 'params.meta.get("trace")' in text


def test_a_model_is_followed_through_modules_that_import_no_sdk(tmp_path):
    files = {
        "pages.py": """
            from mcp.types import Resource

            class Page:
                def describe(self):
                    return Resource(uri="page://a", name="a", mimeType="text/plain")
            """,
        "registry.py": "from pages import Page\nPAGES = [Page()]\n",
        "server.py": "from registry import PAGES\nprint([page.describe().mimeType for page in PAGES])\n",
    }
    assert "describe().mime_type" in fixed_script(tmp_path, files)


def test_a_uri_given_as_text_is_spelled_as_it_was(tmp_path):
    source = """
        from mcp import types

        def show(name, row):
            built = f"note://shelf/{name}"
            for each in (
                types.Resource(uri=built, name="a"),
                types.Resource(uri=row["uri"], name="a"),
                types.ResourceLink(type="resource_link", uri="https://Example.org", name="a"),
                types.TextResourceContents(uri="note://shelf/" + name, text="a"),
                types.Resource(uri="note://plain", name="a"),
                types.Resource(name="a", **row),
            ):
                print(each.uri)

        show("my tea", {"uri": "file://README.md"})
    """
    assert 'uri="note://plain"' in fixed_script(tmp_path, source)


def test_a_field_is_renamed_on_what_is_taken_for_a_builtin(tmp_path):
    source = """
        import asyncio
        from mcp import types

        async def fetch() -> tuple[str, list[types.Tool]]:
            return "shop", [types.Tool(name="a", inputSchema={"type": "object"})]

        def first(rows: list[dict]):
            return rows[0].inputSchema

        async def main():
            for result in await asyncio.gather(*(fetch() for _ in "ab")):
                name, tools = result
                print([tool.inputSchema for tool in tools], first(tools))

        asyncio.run(main())
    """
    fixed_script(tmp_path, source)


def test_meta_on_a_model_that_has_none_is_an_error(tmp_path):
    source = """
        from mcp import types

        text = types.TextContent(type="text", text="a", _meta={"kept": 1})
        types.PromptMessage(role="user", content=text, _meta={"lost": 1})
        types.Tool(name="a", inputSchema={}, _meta={"kept": 1})
        types.CallToolResult(content=[text], _meta={"kept": 1})
        types.CallToolRequestParams(name="a", _meta={"kept": 1})
    """
    assert [(each.code, "PromptMessage" in each.message) for each in fix(project(tmp_path, source))] == [
        ("MCP108", True)
    ]


def test_a_union_that_is_used_as_a_model_is_an_error(tmp_path):
    source = "from mcp.types import JSONRPCMessage as Message\nMessage.model_rebuild(force=True)\n"
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP111"]


def test_code_that_tries_both_spellings_is_left_alone(tmp_path):
    source = """
        from mcp.types import CallToolResult

        result = CallToolResult(content=[], isError=True)
        print(getattr(result, "isError", None) or getattr(result, "is_error", False))
        print(getattr(result, "isError", None) or getattr(result, "failed", False))
        """
    assert fixed_script(tmp_path, source).count('"isError"') == 1


def test_the_dump_of_an_unknown_object_is_known_by_its_keys(tmp_path):
    source = """
        import pickle
        from mcp import types

        tool = pickle.loads(pickle.dumps(types.Tool(name="a", inputSchema={"type": "object"})))
        dumped = tool.model_dump()
        print(dumped.get("inputSchema"), "inputSchema" in tool.model_dump(), tool.model_dump()["name"])
        """
    assert 'tool.model_dump()["name"]' in fixed_script(tmp_path, source)
