"""Writes the C# reference from the declarations and their documentation comments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tools.api.csharp_source import Declaration, public_types
from tools.api.markdown import entry, plain
from tools.api.shipped import PROJECTS
from tools.shell import ROOT

PATH = ROOT / "docs" / "api-csharp.md"

_INTRODUCTION = """\
# C# API reference

Everything that is public in the packages, with its signature and the first sentence of its
documentation. An editor shows the rest. `python dev.py api` generates this page, and
[Development](development.md#compatibility) says what is promised about it.

`TArray` is `NDarray` or any `NDarray<T>`. A function marked † also has a generic form that takes or
gives `NDarray<T>`. A parameter marked `this` lets the function be called as a method."""


def render() -> str:
    lines = [_INTRODUCTION]
    for project, namespace in PROJECTS.items():
        lines += ["", f"## Package `{project}`, namespace `{namespace}`"]
        for name, type_ in sorted(public_types(project).items(), key=lambda item: item[0].lower()):
            lines += ["", f"### `{name}`", "", f"`{type_.signature}`: {plain(type_.summary)}"]
            if members := list(_members(type_)):
                lines += ["", *members]
    return "\n".join(lines) + "\n"


def _members(type_: Declaration) -> Iterator[str]:
    listed: list[Declaration] = []
    generic: set[str] = set()
    operators: dict[str, None] = {}
    for member in type_.members:
        plain_forms = [other for other in listed if _is_generic_form(member, other)]
        if plain_forms:
            generic.add(plain_forms[-1].signature)
        elif member.name.startswith("operator ") and "implicit" not in member.signature:
            operators[f"`{member.name.removeprefix('operator ')}`"] = None
        else:
            listed.append(member)
    if type_.kind != "enum":
        listed.sort(key=lambda member: (member.name != type_.name, member.name.lower()))
    for member in listed:
        yield entry(member.signature, member.summary + " †" * (member.signature in generic))
    if operators:
        yield f"- Operators: {', '.join(operators)}"


def _is_generic_form(member: Declaration, other: Declaration) -> bool:
    """Whether it is `Name<T>` to the other's `Name`, with a first parameter of the same name."""
    first = r"\([^,)]*?(\w+)[,)]"
    return (
        f" {member.name}<T>(" in member.signature
        and f" {member.name}(" in other.signature
        and re.findall(first, member.signature)[:1] == re.findall(first, other.signature)[:1]
    )
