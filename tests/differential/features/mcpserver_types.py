"""The protocol's models, in the hands of code that does not say what they are."""

from tests.differential.feature import Feature, call
from tests.differential.features.mcpserver import FLAVOUR, SINCE_1_9

__all__ = ["FEATURES", "FLAVOUR"]

SUBJECT = """
@mcp.tool(annotations=types.ToolAnnotations(destructiveHint=True))
async def inspected():
    return policy.examine([{made}])
"""
TOOL = 'types.Tool(name="a", inputSchema={"type": "object"}, annotations=types.ToolAnnotations(destructiveHint=True))'
RESULT = "types.CallToolResult(content=[], isError=True)"
RESOURCE = 'types.Resource(name="a", uri="note://a/b", mimeType="text/x")'


def examining(name, made, expression, *, imports="", **more):
    """The expression stands in a module that imports no SDK, and sees the object as `item`."""
    policy = (
        f"{imports}\ndef one(item):\n    return {expression}\n\ndef examine(items):\n    return list(map(one, items))\n"
    )
    return Feature(
        f"untyped-{name}",
        SUBJECT.format(made=made),
        [call("inspected")],
        more.pop("lines", ("mcp1",)),
        ("stdio",),
        before="import policy",
        files={"policy.py": policy},
        **more,
    )


FEATURES = [
    examining("attribute", TOOL, "item.inputSchema", lines=SINCE_1_9),
    examining("getattr", TOOL, 'getattr(getattr(item, "annotations", None), "destructiveHint", False)'),
    examining("getattr-error", RESULT, 'getattr(item, "isError", False)'),
    examining("getattr-common", RESOURCE, 'getattr(item, "mimeType", None)'),
    examining("attribute-common", RESOURCE, "item.mimeType"),
    examining("hasattr", TOOL, 'hasattr(item, "inputSchema")'),
    examining("attrgetter", TOOL, 'attrgetter("annotations.destructiveHint")(item)', imports="from operator import *"),
    examining("constant", RESULT, "getattr(item, FIELD, False)", imports='FIELD = "isError"'),
    examining("loop", TOOL, '[getattr(item.annotations, each, None) for each in ("readOnlyHint", "destructiveHint")]'),
    examining("dict-or-model", RESULT, 'item["isError"] if isinstance(item, dict) else getattr(item, "isError", None)'),
    examining(
        "accessor",
        RESULT,
        'field(item, "isError")',
        imports="def field(it, name):\n    return it.get(name) if isinstance(it, dict) else getattr(it, name, None)",
    ),
    examining("dump", TOOL, "item.model_dump(exclude_none=True)"),
    examining("dump-key", RESULT, 'item.model_dump().get("isError")'),
    examining("dict", RESULT, 'dict(item).get("isError")', flagged="MCP109"),
    examining("vars", RESULT, 'vars(item).get("isError")', flagged="MCP109"),
    examining("uri", RESOURCE, "item.uri.scheme"),
    Feature(
        "typed-dump",
        f"""
        @mcp.tool()
        async def dumped():
            tool = {TOOL}
            return [tool.model_dump(exclude_none=True), tool.model_dump_json(include={{"inputSchema"}})]
        """,
        [call("dumped")],
        SINCE_1_9,
    ),
    Feature(
        "typed-dict",
        f'@mcp.tool()\nasync def keyed():\n    return dict({RESULT})["isError"]',
        [call("keyed")],
        ("mcp1",),
        ("stdio",),
        flagged="MCP109",
    ),
    Feature(
        "own-model",
        """
        class Own(BaseModel):
            shelf_name: str = Field("a", alias="shelfName")

        def encode(value):
            return value.model_dump()

        @mcp.tool()
        async def own():
            return list(map(encode, [Own()]))
        """,
        [call("own")],
    ),
    Feature(
        "extra-field",
        '@mcp.tool()\nasync def extra():\n    return types.TextContent(type="text", text="a", **{"rank": 1})',
        [call("extra")],
        ("mcp1",),
        ("stdio",),
        flagged="MCP108",
    ),
]
