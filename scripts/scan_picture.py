"""Writes docs/scan.svg, the README's picture, from a real scan of the example project."""

import os
import subprocess
import sys
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ["migrate", "scan", ".", "--select", "MCP402,MCP411,MCP431"]
PAGE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; }} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

if __name__ == "__main__":
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm-256color", "COLUMNS": "112"}
    example = ROOT / "examples/bookshelf"
    scan = subprocess.run([sys.executable, "-m", *COMMAND], cwd=example, env=environment, stdout=subprocess.PIPE)
    console = Console(record=True, width=112, file=StringIO())
    console.print(f"$ {' '.join(COMMAND)}", highlight=False)
    console.print(Text.from_ansi(scan.stdout.decode()))
    (ROOT / "docs/scan.svg").write_text(console.export_svg(title="", code_format=PAGE, unique_id="scan"), "utf-8")
