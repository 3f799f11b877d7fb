"""The project's Markdown pages, parsed as GitHub parses them."""

import doctest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@dataclass(frozen=True)
class CodeBlock:
    language: str
    text: str
    line: int  # of the opening fence, from 1
    follows: str | None  # the language of the code block directly before it, if there is one


@dataclass(frozen=True)
class Command:
    text: str
    output: str
    line: int


def tokens_of(page):
    return PARSER.parse(page.read_text(encoding="utf-8"))


def code_blocks(page, language):
    blocks, previous = [], None
    for token in tokens_of(page):
        current = token.info.strip() if token.type == "fence" else None
        if current == language:
            blocks.append(CodeBlock(language, token.content, token.map[0] + 1, previous))
        previous = current
    return blocks


def pages_with(language):
    return [page for page in PAGES if code_blocks(page, language)]


def links(page):
    """The target of each link and image."""
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    attributes = {"link_open": "href", "image": "src"}
    return [token.attrs[attributes[token.type]] for token in inline if token.type in attributes]


def anchors(page):
    """GitHub's anchor for each heading: lower case, no punctuation, numbered if it repeats."""
    tokens, seen = tokens_of(page), Counter()
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            parts = tokens[position + 1].children
            title = "".join(part.content for part in parts if part.type in ("text", "code_inline"))
            kept = "".join(letter for letter in title if letter.isalnum() or letter in " -_")
            anchor = kept.lower().replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def commands(page):
    """Each `$ ` line of the console blocks, with its continuation lines and the output shown."""
    for block in code_blocks(page, "console"):
        lines = block.text.splitlines(keepends=True)
        starts = [number for number, line in enumerate(lines) if line.startswith("$ ")]
        assert starts[:1] == [0], f"{page.name}:{block.line}: a console block starts with '$ '"
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            split = next(n for n in range(start, end) if not lines[n].endswith("\\\n")) + 1
            text = "".join(lines[start:split]).removeprefix("$ ").strip()
            yield Command(text, "".join(lines[split:end]), block.line + start + 1)


def supply_file(command, folder):
    """If the command is `cat FILE` and there is no such file yet, write what the page shows."""
    words = command.text.split()
    if len(words) == 2 and words[0] == "cat" and not (folder / words[1]).exists():
        (folder / words[1]).write_text(command.output, encoding="utf-8")


def matches(shown, printed):
    """Whether the output on a page is what was printed. `...` stands for any text."""
    flags = doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1
    return doctest.OutputChecker().check_output(shown, printed, flags)
