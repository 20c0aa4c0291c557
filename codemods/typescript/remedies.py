"""What to do in TypeScript about each rule that is checked there. Findings and the rules' pages both show it."""

REMEDIES = {
    "MCP001": "Move to @modelcontextprotocol/server 2.x, and serve with `serveStdio` or `createMcpHandler`.",
    "MCP401": "End the `catch` by throwing, or by returning a refusal.",
    "MCP402": "Return `inputRequired({ inputRequests })`, and read the answer from `ctx.mcpReq.inputResponses` when "
    "the handler runs again. That serves Legacy clients too.",
    "MCP411": "Log with `ctx.mcpReq.log()`, which obeys each request's level, and keep no threshold of your own.",
    "MCP421": "Port the tool to @modelcontextprotocol/server/ext/tasks, or return a handle that another tool polls.",
    "MCP431": "Throw `ResourceNotFoundError`, and accept both codes from other servers.",
    "MCP441": "Publish each change, whoever has subscribed: with `handler.notify` of `createMcpHandler`, or with the "
    "same `send...` calls under `serveStdio`.",
    "MCP451": "Add them to the list, with any `Mcp-Param-*` header that a tool declares.",
    "MCP601": "Return a handle from the tool that creates the state and take it as an argument in the others, or key "
    "the state by the subject of the caller's token.",
    "MCP602": "Serve Modern requests with `createMcpHandler`, which builds a server for each, so keep no state in one. "
    "To keep sessions for Legacy clients, route on `isLegacyRequest`.",
    "MCP606": "Do this when the server is built, or in each handler that needs it.",
    "MCP607": "Read the client's capabilities and name from `ctx.mcpReq.envelope` in the handler.",
    "MCP608": "Drop the ping. To keep a long call alive, report progress.",
    "MCP609": "Keep it for Legacy clients only, and make long calls safe to repeat.",
    "MCP618": "Port it to @modelcontextprotocol/server, or put `migrate shim` in front of it.",
    "MCP701": "Ask with `inputRequired.listRoots()` in each call that needs roots, or take the folder as an argument.",
    "MCP704": "Serve Streamable HTTP with `createMcpHandler`.",
}
