"""Changes to a manifest, written in the style of the text around them."""

import re

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from codemods.manifests.manifest import Declaration, Manifest, Span


def spelled(specifier: SpecifierSet) -> str:
    """A range with its lower bound first, as people write it; `str` puts the cap first."""
    return ",".join(sorted(map(str, specifier), key=lambda clause: (clause[0] == "<", clause[0] == "!", clause)))


def set_range(manifest: Manifest, declaration: Declaration, specifier: SpecifierSet) -> dict[Span, str]:
    old, new = manifest[declaration.range_span], spelled(specifier)
    if declaration.syntax == "table" and re.match(r"\d", old):
        new = new.removeprefix("==")
    elif old.startswith("^") and (caret := re.fullmatch(r">=(([1-9]\d*)[\d.]*),<(\d+)", new)):
        new = f"^{caret[1]}" if int(caret[3]) == int(caret[2]) + 1 else new
    if ", " in old:
        new = new.replace(",", ", ")
    if re.match(r"[<>=!~]+ ", old):
        new = re.sub(r"([<>=!~]+)", r"\1 ", new)
    if declaration.syntax == "word" and manifest.text[declaration.span.start - 1] not in "\"'":
        return {declaration.span: f'"{manifest.text[declaration.span.start : declaration.range_span.start]}{new}"'}
    return {declaration.range_span: new}


def set_extras(declaration: Declaration, extras: frozenset[str]) -> dict[Span, str]:
    """Poetry keeps extras under a key of their own, so a table entry yields no change."""
    if extras == declaration.extras or declaration.syntax == "table":
        return {}
    span = declaration.extras_span
    return {span: f"[{','.join(sorted(extras))}]" if extras else ""} if span else {}


def remove_line(manifest: Manifest, span: Span) -> dict[Span, str]:
    """Drops a list item that has a line to itself, and leaves any other."""
    line = manifest.lines_around(span)
    if manifest[line].strip().strip("\"',") != manifest[span]:
        return {}
    return {Span(line.start, line.end + len(manifest.newline)): ""}


def add_beside(manifest: Manifest, anchor: Declaration, requirement: Requirement) -> dict[Span, str]:
    """Adds to the list that holds `anchor`: in order if the list is sorted, else at its end. Empty if it cannot."""
    members = [found for found in manifest.declarations if found.section == anchor.section]
    if anchor.syntax == "table":
        members = [found for found in members if _is_one_line_entry(manifest, found)]
    if not members or (anchor.syntax in ("string", "word") and not anchor.section):
        return {}
    names, name = [member.name for member in members], canonicalize_name(requirement.name)
    earlier = [member for member in members if member.name < name] if names == sorted(names) else members
    neighbour, after = (earlier[-1], True) if earlier else (members[0], False)
    extras = sorted(requirement.extras)
    if anchor.syntax == "table":
        value = f'"{spelled(requirement.specifier) or "*"}"'
        listed = ", ".join(f'"{extra}"' for extra in extras)
        value = f"{{ version = {value}, extras = [{listed}] }}" if extras else value
        return _add_line(manifest, neighbour, f"{requirement.name} = {value}", after)
    text = requirement.name + (f"[{','.join(extras)}]" if extras else "") + spelled(requirement.specifier)
    if anchor.syntax == "line":
        return _add_line(manifest, neighbour, text, after)
    if anchor.syntax == "word":
        end = anchor.span.end + (manifest.text[anchor.span.start - 1] in "\"'")
        return {Span(end, end): f' "{text}"'}
    return add_string(manifest, neighbour.span, text, after)


def _is_one_line_entry(manifest: Manifest, declaration: Declaration) -> bool:
    line = manifest[manifest.lines_around(declaration.span)]
    entry = re.fullmatch(r"""\s*["']?([\w.-]+)["']?\s*=\s*(["'].*["']|\{.*\})\s*(#.*)?""", line)
    return entry is not None and canonicalize_name(entry[1]) == declaration.name


def _add_line(manifest: Manifest, neighbour: Declaration, text: str, after: bool) -> dict[Span, str]:
    line = manifest.lines_around(neighbour.span)
    lead = re.sub(r"(?:-e|--editable)[ =]+$|[\xa0\u200b]", "", manifest.text[line.start : neighbour.span.start])
    if neighbour.syntax == "table":
        lead = lead[: len(lead) - len(lead.lstrip())]
    elif lead.strip(" \t-"):  # In setup.cfg, the first item may share the line of its key.
        lead, after = "    ", True
    if after and not manifest[line].endswith("\\"):
        return {Span(line.end, line.end): f"{manifest.newline}{lead}{text}"}
    return {Span(line.start, line.start): f"{lead}{text}{manifest.newline}"}


def add_string(manifest: Manifest, neighbour: Span, text: str, after: bool = True) -> dict[Span, str]:
    """Adds to a list of strings, next to the one whose content is `neighbour`."""
    line = manifest.lines_around(neighbour)
    quote = manifest.text[neighbour.end]
    lead = manifest.text[line.start : neighbour.start].rstrip(quote).rstrip("rRuU")
    tail = manifest.text[neighbour.end : line.end].lstrip(quote)
    start, end, item = line.start + len(lead), line.end - len(tail), f"{quote}{text}{quote}"
    ending = re.fullmatch(r"\s*(,?)\s*(#.*)?", tail)
    separator = f",{manifest.newline}{lead}" if not lead.strip("# \t") else ", "
    if not after:
        return {Span(start, start): item + separator}
    if ending is None or separator == ", ":
        return {Span(end, end): separator + item}
    # The neighbour's trailing comment stays on its line, and the list keeps its habit about a last comma.
    return {Span(end, line.end): f"{'' if ending[1] else ','}{tail}{manifest.newline}{lead}{item}{ending[1]}"}
