"""A probe as text and as JSON."""

import json
from dataclasses import asdict

from click import style

from migrate.client.base import NOUNS
from migrate.probing.detection import Probe
from migrate.terminal import counted, printable
from shims.protocol.jsonrpc import member

VERDICTS = {
    "legacy": ("Legacy", "red", "clients of 2026-07-28 cannot use it"),
    "modern": ("Modern", "green", "Legacy clients cannot use it"),
    "dual-era": ("Dual-era", "green", "it serves clients of 2026-07-28 and Legacy clients"),
}


def as_text(probe: Probe, *, over_http: bool) -> str:
    era, colour, meaning = VERDICTS[probe.era]
    introduction = probe.introduction
    name = " ".join(str(part) for key in ("name", "version") if (part := introduction.server_info.get(key)))
    rows = {
        "Versions": ", ".join(probe.versions),
        "Capabilities": ", ".join(_capabilities(probe)) or "none",
        "Extensions": ", ".join(member(introduction.capabilities, "extensions")) or "none",
        "Offers": ", ".join(counted(count, NOUNS[kind]) for kind, count in probe.counts.items() if count) or "nothing",
        "Refusal": probe.refusal,
    }
    lines = [f"{printable(name) or 'The server'} is {style(era, fg=colour, bold=True)}: {meaning}.", ""]
    lines += [f"  {label:14}{printable(value)}" for label, value in rows.items() if value]
    if probe.faults:
        lines += [
            "",
            *(f"{style(f'fault[{f.check}]', fg='red', bold=True)} {printable(f.message)}" for f in probe.faults),
        ]
    return "\n".join([*lines, "", f"Next: {next_step(probe, over_http=over_http)}"])


def as_json(probe: Probe, *, over_http: bool) -> str:
    capabilities = probe.introduction.capabilities
    document = {
        "version": 1,
        "era": probe.era,
        "ready": probe.ready,
        "server": probe.introduction.server_info,
        "versions": probe.versions,
        "capabilities": {name: value for name, value in capabilities.items() if name != "extensions"},
        "extensions": member(capabilities, "extensions"),
        "counts": probe.counts,
        "refusal": probe.refusal or None,
        "faults": [asdict(fault) for fault in probe.faults],
        "next": next_step(probe, over_http=over_http),
    }
    return json.dumps(document, indent=2)


def next_step(probe: Probe, *, over_http: bool) -> str:
    if probe.era == "legacy":
        shim = "migrate shim --url URL" if over_http else "migrate shim -- COMMAND"
        return f"run `migrate scan` on its source to rewrite it, or `{shim}` to serve both eras as it is."
    if probe.faults:
        return f"mend {counted(len(probe.faults), 'fault')}, and probe again."
    if probe.era == "modern":
        return "nothing, unless you still have Legacy clients."
    return "`migrate verify --before OLD --after NEW` shows whether it still behaves as it did."


def _capabilities(probe: Probe) -> list[str]:
    capabilities = probe.introduction.capabilities
    described = []
    for name in sorted(capabilities):
        flags = [flag for flag, value in member(capabilities, name).items() if value is True]
        if name != "extensions" and (name != "experimental" or capabilities[name]):
            described.append(f"{name} ({', '.join(flags)})" if flags else name)
    return described
