"""Reads the manual's pages: their snippets, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from urllib.parse import unquote

from support.processes import ROOT

_READMES = ("README.md", "python/README.md", "samples/README.md", "src/README.md")
PAGES = (*_READMES, *sorted(f"docs/{file.name}" for file in (ROOT / "docs").glob("*.md")))

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_PRINTED = re.compile(r"^ *(?:print|Console\.WriteLine)\(.*\);? +(?:#|//) (.+)$", re.MULTILINE)
_USING = re.compile(r"^using [\w.]+;.*$", re.MULTILINE)
_TYPE = re.compile(r"(?:\w+ )*(?:class|record|struct) ")


@dataclass(frozen=True)
class Snippet:
    """A fenced block of code, and the line of its page on which the code starts."""

    page: str
    line: int
    code: str

    def python(self):
        """Compiles it so that a traceback points into the page."""
        return compile("\n" * (self.line - 1) + self.code, ROOT / self.page, "exec")

    def csharp(self):
        """Returns it without its using directives, and so that an error points into the page."""
        return f'#line {self.line} "{ROOT / self.page}"\n{_USING.sub("", self.code)}#line default\n'


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def snippets(page, language):
    whole = text(page)
    return [
        Snippet(page, whole.count("\n", 0, block.start(3)) + 1, block[3])
        for block in _FENCE.finditer(whole)
        if block[2] == language
    ]


def promised_output(page, language):
    """Returns the lines that comments say the snippets print."""
    return [line for part in snippets(page, language) for line in _PRINTED.findall(part.code)]


def csharp_file(page, namespace, usings, fields):
    """Returns the page as a class whose `Run` has the statements, with the page's own types."""
    parts = snippets(page, "csharp")
    types = [part for part in parts if _TYPE.match(part.code)]
    directives = [usings, *(line for part in parts for line in _USING.findall(part.code))]
    return "\n".join(
        [
            *directives,
            f"namespace {namespace};",
            f"static class Page {{ {fields}\npublic static async Task Run() {{",
            *(part.csharp() for part in parts if part not in types),
            "} }",
            *(part.csharp() for part in types),
        ]
    )


def links(page):
    """Returns the file and the anchor, which may be empty, of each link within the project."""
    prose = re.sub(r"`[^`\n]*`", "code", _FENCE.sub("", text(page)))
    targets = [unquote(target) for target in re.findall(r"\]\(([^)\s]+)\)", prose)]
    parts = [target.partition("#") for target in targets if "://" not in target]
    here = ROOT / page
    return [((here.parent / path).resolve() if path else here, anchor) for path, _, anchor in parts]


def anchors(file):
    """Returns the names that GitHub gives the headings: a repeated one gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.+)$", _FENCE.sub("", text(file)), re.MULTILINE)
    names = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in headings)
    return {f"{name}-{i}" if i else name for name, count in names.items() for i in range(count)}
