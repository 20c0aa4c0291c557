"""A line that ends in `// MCPnnn` must get that finding, and no other line any."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import codemods

OLD = json.dumps(
    {"name": "shop", "bin": "dist/main.js", "dependencies": {"@modelcontextprotocol/sdk": "^1.9"}}, indent=2
)
NEW = json.dumps({"dependencies": {"@modelcontextprotocol/server": "^2.0.0"}}, indent=2)
SERVER = """import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
const app = new McpServer({ name: "a", version: "1" });
"""


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PRE_COMMIT", raising=False)
    (tmp_path / ".git").mkdir()

    def run(files, target=".", engine=codemods.scan):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return engine([Path(target)])

    return run


def found(outcome):
    return {(each.path.name, each.line, each.code) for each in outcome.findings if each.path.name != "package.json"}


def marked(files):
    lines = ((Path(name).name, n, line) for name, text in files.items() for n, line in enumerate(text.splitlines(), 1))
    return {
        (name, n, code)
        for name, n, line in lines
        for code in re.findall(r"MCP\d+", line.rpartition(" // ")[2])
        if "ignore" not in line
    }


PROJECTS = {
    "require, fields and subclasses": {
        "main.cjs": """
const sdk = require("@modelcontextprotocol/sdk/server/index.js");
const { SSEServerTransport: Old } = require("@modelcontextprotocol/sdk/server/sse.js");
const types = require("@modelcontextprotocol/sdk/types.js");
class Ours extends sdk.Server {
  folders() { return this.listRoots(); } // MCP402
}
class Shop {
  constructor(chat) {
    this.peer = new Ours({ name: "a" });
    this.chat = chat;
    this.peer.setRequestHandler(types.SetLevelRequestSchema, ({ params }) => ({})); // MCP411
    this.peer.setRequestHandler(types.ListToolsRequestSchema, () => ({}));
    this.peer.oninitialized = () => {}; // MCP606
  }
  async draft() {
    await this.peer.createMessage(request); // MCP402
    await this.chat.createMessage(request);
    return new Old("/messages", res); // MCP704
  }
}
""",
    },
    "re-exports": {
        "src/sdk/index.ts": """
export { McpServer as App } from "@modelcontextprotocol/sdk/server/mcp.js";
export * from "./more.js";
""",
        "src/sdk/more.ts": """
export * from "./index.js";
export { StreamableHTTPServerTransport as Web } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
export { SubscribeRequestSchema as Watch } from "@modelcontextprotocol/sdk/types.js";
""",
        "src/app.ts": 'import { App } from "./sdk";\nexport default new App();\nexport const make = () => new App();',
        "src/main.ts": """
import one, { make } from "./app.js";
import { Web, Watch, type App } from "@/sdk";
one.server.setRequestHandler(Watch, handler); // MCP441
const { server: inner } = make();
inner.listRoots(); // MCP402
class Tools {
  constructor(private readonly peer: App["server"]) {}
  ask = () => this.peer.createMessage(request); // MCP402
}
const options = {
  sessionIdGenerator: () => id(), // MCP602
  eventStore, // MCP609
};
new Web(options);
new Web({ sessionIdGenerator: undefined });
""",
    },
    "look-alikes": {
        "forms.ts": "export class Server { elicitInput() {} listRoots() {} }\nexport class SSEServerTransport {}",
        "main.ts": SERVER
        + """
import { Server, SSEServerTransport } from "./forms.js";
import Bot, { SetLevelRequestSchema } from "chat-bots";
const server = new Server(), bot = new Bot(), form = { async elicitInput() {} };
server.elicitInput(); server.listRoots(); form.elicitInput(); new SSEServerTransport();
bot.createMessage({ messages: [], maxTokens: 1 });
app.server.setRequestHandler(SetLevelRequestSchema, handler);
/* app.server.elicitInput() */ const text = `app.server.elicitInput() ${"roots/list"}`;
console.log({ method: "roots/list" });
throw new Error(-32002, "Server not initialized");
app.registerTool("a", { inputSchema }, ({ sessionId }) => shells.get(sessionId));
app.registerTool("b", { inputSchema }, (args, extra) => log(extra.sessionId, shells[args.sessionId]));
function inner(app: Bot, ctx: { sessionId: string }) { app.listRoots(); return shells.get(ctx.sessionId); }
cors({ allowedHeaders: ["Content-Type"] });
""",
    },
    "session ids": {
        "carts.ts": "export function cartOf(id: string) {\n  return carts[`cart:${id}`]; // MCP601\n}",
        "main.ts": SERVER
        + """
import { cartOf } from "./carts.js";
const who = (e: any) => e;
app.tool("a", schema, async (args, { sessionId: me }) => cartOf(me ?? "none"));
app.tool("b", schema, async (args, request) => {
  const { sessionId } = request;
  seen.add(sessionId); // MCP601
  baskets.find((each) => each.owner === sessionId); // MCP601
  { const sessionId = args.id; seen.add(sessionId); }
});
function handler(args, extra) { return extra.sessionId in carts; } // MCP601
web.post("/mcp", (req) => transports.get(req.get("Mcp-Session-Id"))); // MCP602
""",
    },
    "messages": {
        "main.mjs": SERVER
        + """
app.tool("a", schema, async (args, extra) => {
  const request = { method: "sampling/createMessage", params };
  await extra.sendRequest(request, schema); // MCP402
  await app.server.sendResourceUpdated({ uri }); // MCP441
  await app.server.ping(); // MCP608
  // migrate: ignore[MCP4]
  await app.server.elicitInput({});
  await app.server.listRoots(); /* migrate: ignore[MCP402] */
  throw { code: -32002, message: `No such note: ${uri}` }; // MCP431
});
app.experimental.tasks.registerToolTask("slow", {}, handlers); // MCP421
cors({ allowedHeaders: ["Content-Type", "mcp-session-id"] }); // MCP451
cors({ allowedHeaders: ["mcp-protocol-version", "mcp-method", "mcp-name"] });
cors({ allowedHeaders: ["mcp-session-id", ...more] });
""",
    },
}


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")], ids=["plain", "BOM"]
)
def test_findings(scan, name, saved):
    files = PROJECTS[name]
    outcome = scan({path: saved(text) for path, text in (files | {"package.json": OLD}).items()})
    assert (found(outcome), outcome.problems, outcome.skipped) == (marked(files), [], [])


ASK = "await app.server.elicitInput(form)"
STOP = 'if (answer.action !== "accept") return no;'


@pytest.mark.parametrize(
    ("body", "fails_open"),
    [
        (f"try {{ const answer = {ASK}; {STOP} }} catch {{}} wipe();", True),
        (f"try {{ const answer = {ASK}; {STOP} }} catch (e) {{ log(e); }} return wipe();", True),
        (f"try {{ return ({ASK}).action === 'accept'; }} catch {{ return true; }}", True),
        (f"let ok = true; try {{ ok = ({ASK}).content.ok; }} catch {{}} if (ok) wipe();", True),
        (f"let ok = false; try {{ ok = ({ASK}).content.ok; }} catch {{ ok = true; }} if (ok) wipe();", True),
        (f"const answer = {ASK}.catch(() => ({{ action: 'accept' }})); {STOP} wipe();", True),
        (f"const a = {ASK}.catch(() => null); if (a?.action === 'decline') return no; wipe();", True),
        (f"const ask = async () => {ASK}; try {{ if (!(await ask())) return no; }} catch {{}} wipe();", True),
        (f"if (!caps?.elicitation) return true; return ({ASK}).action === 'accept';", True),
        (f"if (supportsElicitation) {{ const answer = {ASK}; {STOP} }} wipe();", True),
        (f"const answer = {ASK}; {STOP} wipe();", False),
        (f"try {{ const answer = {ASK}; {STOP} }} catch {{ return no; }} wipe();", False),
        (f"try {{ const answer = {ASK}; {STOP} }} catch (e) {{ throw e; }} wipe();", False),
        (f"try {{ const answer = {ASK}; {STOP} }} catch {{ return {{ isError: true }}; }} wipe();", False),
        (f"try {{ const answer = {ASK}; {STOP} return wipe(); }} catch {{}} return failed;", False),
        (f"try {{ const answer = {ASK}; {STOP} wipe(); }} catch (e) {{ log(e); }} return done;", False),
        (f"let ok = false; try {{ ok = ({ASK}).content.ok; }} catch {{}} if (ok) wipe();", False),
        (f"const a = {ASK}.catch(() => null); if (a?.action !== 'accept') return no; wipe();", False),
        (f"if (!caps?.elicitation) return false; return ({ASK}).action === 'accept';", False),
    ],
)
def test_a_confirmation_that_fails_open(scan, body, fails_open):
    outcome = scan({"package.json": OLD, "a.ts": f"{SERVER}async function clear() {{ {body} }}"})
    assert {code for _, _, code in found(outcome)} == {"MCP402", *["MCP401"] * fails_open}


def test_the_new_sdk_speaks_the_new_revision_only_through_its_entry_points(scan):
    head = 'import { McpServer, inputRequired } from "@modelcontextprotocol/server";\n'
    head += 'import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";\n'
    by_hand = scan({"package.json": NEW, "a.ts": head + "new McpServer({}).connect(new StdioServerTransport());"})
    assert [(each.line, each.code, each.severity) for each in by_hand.findings] == [(3, "MCP001", "error")]
    ported = head + 'serveStdio(make); inputRequired({ inputRequests: { r: { method: "roots/list" } } });\n'
    assert scan({"a.ts": ported}).findings == []
    left = scan({"a.ts": ported + 'app.tool("a", {}, (args, ctx) => ctx.mcpReq.elicitInput(form));'})
    assert [(each.code, each.severity) for each in left.findings] == [("MCP402", "error")]


@pytest.mark.parametrize(
    ("lock", "entry"),
    [
        ("package-lock.json", '"node_modules/%s": {\n      "version": "%s",'),
        ("pnpm-lock.yaml", "packages:\n  '%s@%s':\n"),
        ("yarn.lock", '"%s@^2.0.0-alpha.1":\n  version "%s"\n'),
        ("bun.lock", '"x": ["%s@%s", ""]'),
    ],
)
def test_a_workspaces_lock_decides_whether_the_sdk_is_a_prerelease(scan, lock, entry):
    for version, count in (("2.0.0-alpha.2", 1), ("2.1.0", 0)):
        files = {"apps/a/package.json": NEW, lock: entry % ("@modelcontextprotocol/server", version)}
        assert len(scan(files, "apps/a").findings) == count


def test_output_bundles_and_tests_are_skipped_and_a_broken_file_is_named(scan):
    asks = SERVER + "app.server.listRoots();\n"
    files = dict.fromkeys(["dist/a.js", "node_modules/x/a.js", "a.test.ts", "test/a.ts", "src/build/kept.ts"], asks)
    files |= {"package.json": OLD, "one.js": asks + "f();" * 9000, "broken.ts": SERVER + "function f( {\n\nif ("}
    outcome = scan(files)
    assert found(outcome) == {("kept.ts", 3, "MCP402")}
    assert [each.path.name for each in outcome.problems] == ["broken.ts"]


def test_deep_nesting_and_long_chains_of_names_do_not_stop_a_scan(scan):
    chain = "".join(f"const a{n + 1} = a{n};\n" for n in range(500))
    source = f"{SERVER}const a0 = app;\n{chain}{'(' * 300}a500.server.elicitInput(){')' * 300};"
    assert found(scan({"package.json": OLD, "a.ts": source})) == {("a.ts", 504, "MCP402")}


@pytest.mark.parametrize("name", PROJECTS)
def test_garbled_source_never_crashes_or_hangs_a_scan(scan, name):
    chance = random.Random(name)
    for _ in range(15):
        files = {"package.json": OLD}
        for path, text in PROJECTS[name].items():
            tokens = re.findall(r'\w+|"[^"\n]*"|\s+|.', text)
            files[path] = "".join(
                each if chance.random() > 0.02 else chance.choice(["", *tokens[:9]]) for each in tokens
            )
        assert "MCP001" in {each.code for each in scan(files).findings}


def test_one_report_for_both_languages_and_a_fix_that_leaves_the_scripts(scan):
    web = 'import { StreamableHTTPServerTransport as T } from "@modelcontextprotocol/sdk/server/streamableHttp.js";\n'
    web += "new T({ sessionIdGenerator: make });\nweb.listen(process.env.PORT ?? 3100);"
    files = {"web/package.json": OLD, "web/main.ts": web, "py/requirements.txt": "mcp==1.9.4\n"}
    files["py/server.py"] = 'from mcp.server.fastmcp import FastMCP\n\napp = FastMCP("a")\n'
    assert {each.path.name for each in scan(files).findings} >= {"package.json", "main.ts", "server.py"}
    outcome = scan({}, engine=codemods.plan_fix)
    assert {each.path.parent.name for each in outcome.changes} == {"py"}
    assert ("main.ts", 2, "MCP602") in found(outcome)
    assert [command for command, _ in outcome.ways_out] == [
        "npx @modelcontextprotocol/codemod@latest v1-to-v2 web",
        "migrate shim --port 8000 --handles --url http://127.0.0.1:3100/mcp",
    ]


def test_a_server_written_by_hand(scan):
    source = 'switch (m.method) {\n  case "initialize": return { serverInfo };\n  case "tools/call": return run(m);\n}'
    outcome = scan({"server.js": source})
    assert found(outcome) == {("server.js", 2, "MCP618")}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"go.mod": "require github.com/mark3labs/mcp-go v0.8.0", "scripts/a.py": "", "docs/a.js": ""}, "MCP in Go"),
        ({"Cargo.toml": "", "src/main.rs": ""}, "is in Rust"),
        ({"README.md": ""}, "holds no Python"),
        ({"a.py": "print()"}, None),
        ({"pyproject.toml": "", "a.py": "", "Cargo.toml": "", "src/lib.rs": ""}, None),
        ({"package.json": "{}", "a.ts": "form.elicitInput()"}, None),
    ],
)
def test_a_project_that_was_not_read_is_no_pass(scan, files, cause):
    outcome = scan(files)
    assert outcome.findings == []
    assert [cause in each.cause and "migrate probe" in each.cause for each in outcome.problems] == [True] * bool(cause)


def test_a_hook_with_nothing_to_read_stays_quiet(scan, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert scan({"README.md": ""}).problems == []


def test_a_python_project_does_not_wait_for_the_parser(tmp_path):
    (tmp_path / "a.py").write_text("import mcp\n")
    check = "import codemods, pathlib, sys; codemods.scan([pathlib.Path()]); assert 'tree_sitter' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True)
