"""MCP601 to MCP609: what rests on a session or its handshake."""

from textwrap import dedent, indent

import pytest

from tests.codemods.harness import LEGACY, findings, fix, project
from tests.codemods.marked import assert_marked

OLD = "from mcp.server.fastmcp import Context, FastMCP\nmcp = FastMCP('s')\n"
NEW = "from mcp.server.mcpserver import Context, MCPServer\nmcp = MCPServer('s')\n"
STANDALONE = "from fastmcp import Context, FastMCP\nfrom fastmcp.server.middleware import Middleware\nmcp = FastMCP()\n"
HTTP = "mcp.run(transport='streamable-http')\n"


def tool(body, name="work"):
    return f"@mcp.tool()\nasync def {name}(ctx: Context, item: str):\n{indent(dedent(body).strip(), '    ')}\n"


@pytest.mark.parametrize(("header", "pin"), [(OLD, LEGACY), (NEW, "mcp>=2")])
@pytest.mark.parametrize(
    "body",
    [
        "carts[ctx.session] = item  # MCP601 error",
        "key = id(ctx.request_context.session)\ncarts.setdefault(key, []).append(item)  # MCP601 error",
        "return store.get(f'cart:{id(ctx.session)}')  # MCP601 error",
        "if ctx.session not in approved:  # MCP601 error\n    raise PermissionError",
        "ctx.session.cart = item  # MCP601 error",
        "if ctx.session not in watchers:\n    watchers.append(ctx.session)  # MCP601 warning",
        "print(id(ctx.session), carts[item], carts[database.session], carts[ctx.request_id])",
        "session = ctx.session\nsession = item\nreturn carts[session]",
    ],
)
def test_state_under_the_session_object(tmp_path, header, pin, body):
    assert_marked(tmp_path, header + tool(body), pin)


def test_a_key_is_followed_through_functions_and_modules(tmp_path):
    source = "from carts import cart\ndef who(ctx: Context):\n    return ctx.session_id\n" + tool("cart(1, who(ctx))")
    carts = "def cart(size, owner):\n    SIZES[size]\n    return CARTS[owner]  # MCP601 error\n"
    assert_marked(tmp_path, {"server.py": STANDALONE + source, "carts.py": carts}, "fastmcp<4")


@pytest.mark.parametrize(
    "body",
    [
        "db.execute('insert into carts values (?, ?)', (ctx.session_id, item))  # MCP601 error",
        "(ROOT / f'{ctx.session_id}.json').write_text(item)  # MCP601 error",
        "return [row for row in rows if row.owner == ctx.session_id]  # MCP601 error",
        "who = ctx.session_id\nlog.info('call', extra={'session': who})\nreturn {'session': who, 'x': job.session_id}",
    ],
)
def test_an_id_that_names_something(tmp_path, body):
    assert_marked(tmp_path, STANDALONE + tool(body), "fastmcp<4")


def test_a_session_of_unknown_type(tmp_path):
    body = "context = getattr(mcp, 'request_context')\ncarts.get(getattr(context, 'session', None))  # MCP601 error"
    assert_marked(tmp_path, OLD + tool(body), LEGACY)


def test_tests_are_not_reported(tmp_path):
    assert_marked(tmp_path, {"tests/test_carts.py": NEW + tool("carts[ctx.session] = item")})


@pytest.mark.parametrize(
    "body",
    [
        "key = request.headers.get('Mcp-Session-Id')\nreturn carts[key]  # MCP602 error",
        "return carts.get(headers[b'mcp-session-id'].decode())  # MCP602 error",
        "key = request.headers.get('mcp-session-id')\nlog.debug(f'session {key}')",
        "cors(expose_headers=['Mcp-Session-Id'])\nheaders['Mcp-Session-Id'] = item",
    ],
)
def test_the_session_header(tmp_path, body):
    assert_marked(tmp_path, NEW + tool(body) + HTTP)


@pytest.mark.parametrize(
    "source",
    [
        tool("await ctx.set_state('cart', item)  # MCP603 error") + tool("await ctx.get_state('cart')", "show"),
        tool("count = await ctx.get_state('n')\nawait ctx.set_state('n', count + 1)  # MCP603 error"),
        tool("await ctx.set_state('a', item)\nawait ctx.get_state('a')") + tool("await ctx.get_state('b')", "show"),
        "class Who(Middleware):\n    async def on_request(self, context, call_next):\n"
        "        await context.fastmcp_context.set_state('user', 1)\n" + tool("await ctx.get_state('user')"),
        tool("await ctx.disable_components(names={item})  # MCP605 error\nmcp.disable(names={item})"),
    ],
)
def test_what_fastmcp_kept_for_a_session(tmp_path, source):
    assert_marked(tmp_path, STANDALONE + source, "fastmcp>=3,<4")


@pytest.mark.parametrize(
    ("body", "run"),
    [
        ("state = ctx.request_context.lifespan_context\nstate.user = item  # MCP604 error", HTTP),
        ("ctx.request_context.lifespan_context['cart'].append(item)  # MCP604 error", HTTP),
        ("cart = ctx.request_context.lifespan_context.get('cart')  # MCP604 error\ncart[item] = 1", HTTP),
        ("await ctx.request_context.lifespan_context.ftp.login(item)  # MCP604 error", "mcp.run(transport=chosen)\n"),
        ("ctx.request_context.lifespan_context.user = item", "mcp.run()\n"),
        ("ctx.request_context.lifespan_context.db = connect(item)  # MCP604 error", HTTP),
        ("return item", "def opened_once(ctx):\n    ctx.request_context.lifespan_context.db = connect(URL)\n" + HTTP),
        ("state = ctx.request_context.lifespan_context\nawait state.db.add(item)\nreturn state.db.query(item)", HTTP),
    ],
)
def test_state_in_the_lifespan(tmp_path, body, run):
    assert_marked(tmp_path, OLD.replace("'s'", "'s', lifespan=opened") + tool(body) + run, LEGACY)


@pytest.mark.parametrize(
    ("maker", "use", "left"),
    [
        ("chess.Board()", "state.it.push_san(item)", "error"),
        ("networkx.Graph()", "graph = state.it\nreturn graph.add_node(item)", "error"),
        ("Canvas(3, 3)", "state.it.paint(item)", "error"),
        ("asyncio.Queue()", "await state.it.put(item)", "error"),
        ("[]", "heapq.heappush(state.it, item)", "error"),
        ("dict(hosts)", "state.it.update(a=item)", "error"),
        ("Game()", "state.it.play(item)", "error"),
        ("Notes()", "state.it.write(item)", "error"),
        ("sqlite3.connect(SCRATCH)", "return state.it.execute('select 1')", "error"),
        ("sqlite3.connect('shop.db')", "rows = state.it.cursor()\nrows.execute(item)", "warning"),
        ("duckdb.connect()", "return state.it.sql(item)", "error"),
        ("httpx.Client()", "state.it.post('/login', data=item)", "error"),
        ("httpx.Client()", "state.it.headers.update(user=item)", "error"),
        ("Canvas(3, 3)", "return state.it.paint(item)", "warning"),
        ("sqlite3.connect('shop.db')", "return state.it.execute(item).fetchall()", "warning"),
        ("sqlite3.connect('shop.db')", "state.it.execute('insert into a values (?)', [item])\nstate.it.commit()", ""),
        ("redis.Redis()", "state.it.set(item, 1)", ""),
        ("Github(TOKEN)", "state.it.create_issue(item)", ""),
        ("await asyncpg.create_pool()", "await state.it.execute(item)", ""),
        ("whisper.load_model('base')", "return state.it.transcribe(item)", ""),
        ("networkx.petersen_graph()", "return state.it.has_node(item)", ""),
        ("re.compile('a')", "return state.it.sub('', item)", ""),
    ],
)
def test_another_packages_object_in_the_lifespan(tmp_path, maker, use, left):
    lifespan = f"""
        import asyncio, asyncpg, chess, duckdb, heapq, httpx, networkx, re, redis, sqlite3, whisper
        from drawing import Canvas
        from github import Github

        class Game:
            def __init__(self):
                self.board = chess.Board()

            def play(self, move):
                return self.board.push_uci(move)

        class Notes:
            def __init__(self):
                self.db = sqlite3.connect(":memory:")

            def write(self, text):
                self.db.execute("insert into notes values (?)", [text])

        SCRATCH = os.getenv("DB", ":memory:")

        class State(NamedTuple):
            name: str
            it: object

        async def opened(server):
            made = {maker}
            yield State("shop", made)
    """
    server = OLD.replace("'s'", "'s', lifespan=opened") + tool(f"state = ctx.request_context.lifespan_context\n{use}")
    fix(project(tmp_path, dedent(lifespan) + server + HTTP))
    assert "".join(each.severity for each in findings(tmp_path, "MCP604")) == left
    assert ("per_session(opened)" in (tmp_path / "server.py").read_text()) == bool(left)


def test_a_list_that_depends_on_the_client(tmp_path):
    source = """
        from mcp.server import Server
        server = Server("s")

        def is_editor():
            params = server.request_context.session.client_params
            return params and params.clientInfo.name == "editor"

        @server.list_tools()
        async def tools():  # MCP605 error
            return ALL if is_editor() else SOME

        @server.list_prompts()
        async def prompts():
            tags = {"editor": is_editor()}
            if tags["editor"]:
                log.info("listing", extra=tags)
            return ALL if "admin" in get_access_token().scopes else SOME
    """
    assert_marked(tmp_path, source, LEGACY)


def test_middleware_that_waits_for_the_handshake(tmp_path):
    source = """
        class Gate(Middleware):
            async def on_initialize(self, context, call_next):  # MCP606 error
                raise PermissionError

        class Counter(Middleware):
            async def on_initialize(self, context, call_next):  # MCP606 warning
                sessions.inc()

        class Ported(Middleware):
            async def on_initialize(self, context, call_next): ...
            async def on_discover(self, context, call_next): ...

        class Plugin:
            def on_initialize(self): ...
    """
    assert_marked(tmp_path, STANDALONE + dedent(source), "fastmcp<4")


def test_other_hooks_on_the_handshake(tmp_path):
    source = """
        from mcp import types
        server.notification_handlers[types.InitializedNotification] = greet  # MCP606 warning
        server.add_notification_handler("notifications/initialized", Params, greet)  # MCP606 warning

        def count(message, command):
            if message["method"] == "initialize":  # MCP606 warning
                sessions.inc()
            if command == "initialize" or message["method"] in ("initialize", "tools/list"):
                return types.InitializedNotification()
    """
    ported = "import mcp\nif method == 'initialize' or method == 'server/discover': ..."
    assert_marked(tmp_path, {"server.py": source, "ported.py": ported}, LEGACY)


@pytest.mark.parametrize(
    "body",
    [
        "return ctx.session.client_params.client_info.name  # MCP607 warning",
        "params = ctx.session.client_params\nreturn params.capabilities  # MCP607 warning",
        "params = ctx.session.client_params\nreturn params.capabilities if params else None",
        "if params := ctx.session.client_params:\n    return params.capabilities",
        "return settings.client_params.timeout",
        "await ctx.session.send_ping()  # MCP608 error",
        "try:\n    await ctx.session.send_ping()  # MCP608 warning\nexcept Exception:\n    forget()",
        "if ctx.session.can_send_request:\n    await ctx.session.send_ping()",
        "await socket.send_ping()\nawait redis.ping()",
        "await ctx.close_sse_stream()  # MCP609 warning",
        "store = Store()\nmcp.run(event_store=store)  # MCP609 warning",
        "mcp.run(event_store=None)\nmcp.run(event_store=item)",
    ],
)
def test_parts_of_a_session(tmp_path, body):
    assert_marked(tmp_path, NEW + tool(body))


def test_a_client_that_pings(tmp_path):
    source = """
        from fastmcp import Client
        from fastmcp.server.middleware import PingMiddleware
        PingMiddleware()  # MCP608 warning

        async def is_up(url):
            async with Client(url) as client:
                return await client.ping()  # MCP608 warning
    """
    assert_marked(tmp_path, source, "fastmcp>=4.2")
