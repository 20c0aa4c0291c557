"""Two clients of `mcp` 2.x use the "everything" server through handles, and print what each could reach."""

import asyncio
import json
import sys

import mcp

LISTED_IN = "mcp-modernize/session"


async def reads(client, uri):
    try:
        return bool((await client.read_resource(uri)).contents)
    except mcp.MCPError:
        return False


async def store(client, name):
    handle = (await client.call_tool("open_session", {})).structured_content["session"]
    arguments = {"session": handle, "name": name, "data": f"data:text/plain,{name}"}
    return handle, str((await client.call_tool("gzip-file-as-resource", arguments)).content[0].uri)


async def look(client, handle, own, other):
    async def stored(**options):
        return [item.name for item in (await client.list_resources(**options)).resources if item.name.endswith(".gz")]

    bare = other.partition("/")[2]
    return {
        "own": await reads(client, own),
        "other": [await reads(client, uri) for uri in (bare, f"mcp-session:{handle}/{bare}")],
        "listed in the session": await stored(meta={LISTED_IN: handle}),
        "listed outside it": await stored(),
    }


async def main(url):
    async with asyncio.timeout(120), mcp.Client(url) as ada, mcp.Client(url) as eve:
        (adas, first), (eves, second) = await store(ada, "ada.gz"), await store(eve, "eve.gz")
        print(json.dumps([await look(ada, adas, first, second), await look(eve, eves, second, first)]))


asyncio.run(main(sys.argv[1]))
