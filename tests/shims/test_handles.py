"""`--handles`: sessions that callers open with a tool, and name in each call."""

import asyncio

import jsonschema
import msgspec
import pytest

from shims.protocol import handles
from tests.shims.asgi_client import FORMS, PREFIX, YES, quiet, said
from tests.shims.played_server import text

LINK = {"type": "resource_link", "name": "page", "uri": "shop://page?a=1"}
UPDATED = "notifications/resources/updated"
STRICT = {"properties": {"session": {"type": "integer"}}, "required": ["session"], "additionalProperties": False}


@pytest.fixture
async def front(start_front):
    return await start_front(handles=True, idle_timeout=100)


async def opened(client):
    return (await client.call(name="open_session").result())["structuredContent"]


async def served(turn, played, result=None, method="tools/call"):
    """What reached the server, and what came back."""
    asked = await played.next(method)
    asked.reply(result or text("done"))
    return asked, await turn.result()


async def is_unknown(turn):
    result = await turn.result()
    return result["isError"] and "Call open_session" in said(result)


async def test_each_handle_has_a_session_and_the_server_never_sees_it(front, played):
    client = front.modern()
    await client.send("tools/list")
    mine, yours = await opened(client), await opened(client)
    calls = [(await served(client.call(handle | {"n": 1}), played))[0] for handle in (mine, yours, mine)]
    assert [played.sessions.index(call.session) for call in calls] == [1, 2, 1]
    assert [call.params for call in calls] == [{"name": "work", "arguments": {"n": 1}}] * 3
    assert "isError" not in await client.call(mine, "close_session").result()
    await quiet()
    assert [session.is_open for session in played.sessions] == [True, False, True]
    for arguments in (mine, {"session": "guess"}, {"session": 7}, {"session": None}, {}):
        assert await is_unknown(client.call(arguments))
        assert await is_unknown(client.call(arguments, "close_session"))


async def test_a_handle_is_its_callers_alone(start_front, played):
    front = await start_front(identified=True, handles=True)
    handle = await opened(front.modern("ann"))
    for name in ("work", "close_session"):
        assert await is_unknown(front.modern("bob").call(handle, name))
    assert await served(front.modern("ann").call(handle), played)


@pytest.mark.parametrize("cause", ["--idle-timeout", "status 3"])
async def test_a_handle_ends_with_its_session_and_says_why(front, played, cause):
    handle = await opened(client := front.modern())
    if cause == "status 3":
        turn = client.call(handle)
        (await played.next()).session.crash()
        assert "may have run" in said(await turn.result())
    await asyncio.sleep(200)
    for _ in range(2):
        assert await is_unknown(turn := client.call(handle))
        assert cause in said(await turn.result())


async def test_a_question_is_bound_to_its_handle(front, played):
    mine, yours = await opened(front.modern()), await opened(front.modern())
    turn = (client := front.modern(None, FORMS)).call(mine)
    answer = (call := await played.next()).elicit("Confirm")
    asked = await turn.result()
    assert await client.retry(asked, {"confirm": YES}, yours).refusal() == (200, -32602)
    turn = client.retry(asked, {"confirm": YES}, mine)
    assert (await answer)["result"] == YES
    call.reply(text("done"))
    assert (said(await turn.result()), call.session.got("initialize")[0]["capabilities"]) == ("done", FORMS)


async def test_the_servers_own_names_make_way_and_stay_usable(front, played):
    played.tools = [{"name": name, "inputSchema": STRICT} for name in ("open_session", "server_open_session", "work")]
    handle = await opened(client := front.modern())
    tools = (await client.send("tools/list").result())["tools"]
    names = [tool["name"] for tool in tools]
    assert names == ["open_session", "close_session", "server_open_session", "server_server_open_session", "work"]
    assert tools[-1]["inputSchema"]["required"] == ["session", "server_session"]
    for listed, own in zip(names[2:], played.tools, strict=True):
        call, _ = await served(client.call(handle | {"server_session": 4}, listed), played)
        assert call.params == {"name": own["name"], "arguments": {"session": 4}}
    assert (await (await front.legacy()).send("tools/list").result())["tools"] == played.tools


@pytest.mark.parametrize(
    "schema",
    [
        STRICT,
        {"$ref": "#/$defs/a~1b", "$defs": {"a/b": STRICT}},
        {"oneOf": [STRICT, {"required": ["other"]}]},
        {"required": ["session"], "maxProperties": 1, "propertyNames": {"minLength": 8}},
    ],
)
def test_a_strict_schema_admits_the_handle_and_demands_it(schema):
    listed = handles.tool_with_handle({"name": "work", "inputSchema": {"type": "object", **schema}})["inputSchema"]
    cases = [{"session": "h", "server_session": 1}, {"server_session": 1}, {"session": "h"}]
    assert [jsonschema.Draft202012Validator(listed).is_valid(case) for case in cases] == [True, False, False]


async def test_a_server_with_no_tools_still_has_sessions(front, played):
    played.capabilities = {"prompts": {}}
    assert "tools" in (await front.modern().send("server/discover").result())["capabilities"]
    assert len((await front.modern().send("tools/list").result())["tools"]) == 2


async def test_a_link_leads_back_to_its_session_and_a_bare_uri_to_a_blank_one(front, played):
    handle = await opened(client := front.modern())
    call, result = await served(client.call(handle), played, {"content": [LINK, LINK | {"uri": "https://a.example"}]})
    uri, direct = (block["uri"] for block in result["content"])
    assert (uri, direct) == (f"mcp-session:{handle['session']}/shop://page?a=1", "https://a.example")
    page = {"contents": [{"uri": LINK["uri"], "text": "mine"}]}
    read, result = await served(client.send("resources/read", {"uri": uri}), played, page, "resources/read")
    assert (read.session, read.params, result["contents"][0]["uri"]) == (call.session, {"uri": LINK["uri"]}, uri)
    bare, _ = await served(client.send("resources/read", {"uri": LINK["uri"]}), played, page, "resources/read")
    await quiet()
    assert (bare.session is call.session, bare.session.is_open) == (False, False)
    assert await client.send("resources/read", {"uri": "mcp-session:guess/a:b"}).refusal() == (200, -32602)

    listing = client.send("resources/list", meta={handles.META_KEY: handle["session"]})
    asked, result = await served(listing, played, {"resources": [LINK]}, "resources/list")
    assert (asked.session, asked.params, result["resources"][0]["uri"]) == (call.session, {}, uri)


def test_links_are_found_in_a_result_that_is_too_large_to_parse():
    content = [LINK, {"type": "resource", "resource": {"uri": "a:b", "text": "x"}}, {"type": "text", "text": "y"}, 1]
    unparsed = handles.scoped({"content": msgspec.Raw(msgspec.json.encode(content))}, "h")
    assert msgspec.json.decode(msgspec.json.encode(unparsed)) == handles.scoped({"content": content}, "h")
    assert msgspec.json.encode(unparsed).count(b"mcp-session:h/") == 2


async def test_a_prompt_takes_a_handle_if_there_is_one(front, played):
    handle = await opened(client := front.modern())
    prompts = {"prompts": [{"name": "p", "arguments": [{"name": "session"}]}]}
    _, result = await served(client.send("prompts/list"), played, prompts, "prompts/list")
    assert [argument["name"] for argument in result["prompts"][0]["arguments"]] == ["server_session", "session"]
    turn = client.send("prompts/get", {"name": "p", "arguments": handle | {"server_session": "x"}})
    asked, _ = await served(turn, played, {"messages": []}, "prompts/get")
    assert (asked.session, asked.params["arguments"]) == (played.sessions[0], {"session": "x"})


async def test_a_listener_hears_only_the_sessions_that_it_names_until_they_end(front, played):
    mine, _ = await opened(client := front.modern()), await opened(client)
    uri = f"mcp-session:{mine['session']}/a:1"
    named = await client.listen(resourceSubscriptions=[uri, "mcp-session:guess/a:1"])
    bare = await client.listen(resourceSubscriptions=["a:1"], toolsListChanged=True)
    for session in played.sessions[:2]:
        session.notify(UPDATED, {"uri": "a:1"})
        session.notify("notifications/tools/list_changed")
    await quiet()
    assert named.messages[0]["params"]["notifications"] == {"resourceSubscriptions": [uri]}
    assert ([change["uri"] for change in named.heard(UPDATED)], len(bare.messages)) == ([uri], 1)
    await client.call(mine, "close_session")
    assert (await named.result())["_meta"][f"{PREFIX}subscriptionId"] == 7
