"""Finds the public declarations in C# source that is laid out as `dotnet format` leaves it.

A test compares what is found with the analyzer's lists, so nothing goes missing unseen.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tools.shell import ROOT

_ACCESS = ("public ", "protected ", "internal ", "private ", "file ")
_TYPE = re.compile(
    r"\b(class|struct|record(?: struct)?|enum|interface|delegate \S+) (\w+(?:<\w+>)?)"
)
_NAME = re.compile(r"(operator [^(]+)\(|(this)\[|(\w+)(?:<\w+>)?(?:\((?<! \()| \{| =|$)")


@dataclass
class Declaration:
    """A type or a member. Only a type has a kind, such as "class", and members."""

    name: str
    signature: str
    comment: str
    kind: str = ""
    summary: str = ""
    members: list[Declaration] = field(default_factory=list)


def public_types(project: str) -> dict[str, Declaration]:
    """Returns a project's public types by name, as "ND" and "ND.Random"."""
    types: dict[str, Declaration] = {}
    for source in _sources(project):
        _collect(source, types)
    constants = dict(re.findall(r"\b(\w+) = ([\d.]+|\"\w+\")[;,]", _constant_lines()))
    for type_ in types.values():
        for item in (type_, *type_.members):
            item.summary = _summary(item, type_, types)
            # A default that names an internal constant would tell a reader nothing.
            item.signature = re.sub(
                r"(?<== )(?:ActivationOps|BatchLoop|Arguments)\.(\w+)",
                lambda m: constants[m[1]],
                item.signature,
            )
    return types


def _sources(folder: str) -> list[str]:
    files = sorted((ROOT / "src" / folder).rglob("*.cs"), key=lambda file: file.parts)
    return [file.read_text(encoding="utf-8") for file in files]


def _constant_lines() -> str:
    return "\n".join(re.findall(r"(?:public|internal) const .*", "\n".join(_sources(""))))


def _collect(source: str, types: dict[str, Declaration]) -> None:
    # The enclosing types, by their indentation. One that is not public has no name.
    around: list[tuple[int, str]] = []
    for indent, comment, text, body in _declarations(source.splitlines()):
        around = [outer for outer in around if outer[0] < indent]
        owner = types.get(around[-1][1]) if around else None
        is_public = text.startswith(("public ", "protected ")) and (bool(owner) or not around)
        is_public |= owner is not None and owner.kind in ("enum", "interface")
        signature = re.sub(r"\b(public|partial|unsafe|new) ", "", text)
        if found := _TYPE.search(text):
            name = f"{around[-1][1]}.{found[2]}" if around else found[2]
            around.append((indent, name if is_public else ""))
            if is_public:
                signature = re.sub(r"( : [\w.]+)\(.*", r"\1", signature)
                type_ = types.setdefault(name, Declaration(found[2], signature, "", found[1]))
                type_.comment += comment
        elif is_public and owner is not None and " override " not in text:
            signature += _accessors(signature, body) if owner.kind != "enum" else ""
            name = next(filter(None, _NAME.findall(signature)[0]))
            owner.members.append(Declaration(name, signature, comment))


def _declarations(lines: list[str]) -> Iterator[tuple[int, str, str, str]]:
    """Gives each declaration's indentation, comment, text before its body, and body."""
    comment = ""
    for number, line in enumerate(lines):
        words = line.strip()
        if words.startswith("///"):
            comment += words[3:]
        elif not words.startswith("[") and (comment or words.startswith(_ACCESS)):
            indent = len(line) - len(line.lstrip())
            for further in filter(None, lines[number + 1 :]):
                if not further.startswith((" " * (indent + 1), " " * indent + "{")):
                    break
                words += " " + further.strip()
            text = re.split(r" =>| \{|;| where | : (?:this|base)\(|,$", words)[0]
            yield indent, comment, text.replace("( ", "("), words[len(text) :]
            comment = ""


def _accessors(signature: str, body: str) -> str:
    """Returns what follows a property's name, with its initial value; for anything else, ""."""
    if signature.endswith(")") or signature.startswith("const "):
        return ""
    setter = re.search(r"(?<!private )(?<!internal )\b(set|init)(?:;| =>| \{)", body)
    initial = re.search(r"; \}( = .*);", body)
    return f" {{ get; {setter[1] + '; ' if setter else ''}}}{initial[1] if initial else ''}"


def _summary(item: Declaration, owner: Declaration, types: dict[str, Declaration]) -> str:
    """Returns the first sentence of the summary, its own or inherited, as Markdown."""
    comment = item.comment
    inherited = re.search(r'<inheritdoc cref="(?:(\w+)\.)?(\w+)', comment)
    if inherited and "<summary>" not in comment:
        others = types.get(inherited[1], owner).members
        # Of several overloads, the one that is meant is the nearest before it, or else the next.
        place = others.index(item) if item in others else 0
        nearest = [*reversed(others[:place]), *others[place:]]
        comments = (other.comment for other in nearest if other.name == inherited[2])
        comment = next((text for text in comments if "<summary>" in text), "")
    text = "".join(re.findall(r"<summary>(.*?)</summary>", comment)[:1])
    text = re.sub(r'<(?:see cref|\w*paramref name|see langword)="([\w.]+)[^>]*/>', r"`\1`", text)
    text = html.unescape(re.sub(r"</?c>", "`", " ".join(text.split())))
    return re.split(r'(?<=\.) (?=[A-Z`"])', text)[0]
