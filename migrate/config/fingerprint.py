"""The identity of a finding, as a baseline and a SARIF report store it."""

import hashlib

from codemods.outcome import Finding


def fingerprint(finding: Finding) -> str:
    """Identifies a finding within its file while the lines around it move or are indented."""
    text = f"{finding.code} {' '.join(finding.source_line.split())}"
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
