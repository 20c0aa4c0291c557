"""The time to scan 100,000 lines of TypeScript in which every file uses the SDK. Exits 1 if it misses its target.

python -m benchmarks.typescript
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.environments import MIGRATE

FILES = 500
MAX_SECONDS = 3
HEAD = """import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
const carts = new Map<string, string[]>();
export function register(server: McpServer) {
  server.registerTool("clear", { inputSchema: {} }, async (args, extra) => {
    const answer = await server.server.elicitInput({ message: "Clear?", requestedSchema });
    if (answer.action === "accept") carts.delete(extra.sessionId ?? "");
    return { content: [] };
  });
}

"""
FILLER = """export async function total%d(rows: Array<{ price: number; count: number }>, rate = 1): Promise<string> {
  const sum = rows.filter((row) => row.count > 0).reduce((all, row) => all + row.price * row.count, 0);
  return `${(sum * rate).toFixed(2)} for ${rows.length} rows`;
}

"""


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text('{"dependencies": {"@modelcontextprotocol/sdk": "^1.20.0"}}')
        text = HEAD + "".join(FILLER % number for number in range(38))
        for number in range(FILES):
            Path(folder, f"tool{number}.ts").write_text(text)
        done = subprocess.run([*MIGRATE, "scan", folder, "--output-format", "concise"], capture_output=True, text=True)
    assert done.stdout.count("error[") == 2 * FILES + 1, done.stderr
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{FILES * len(text.splitlines()):,} lines in {seconds:.2f} s of CPU")
    return int(seconds >= MAX_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
