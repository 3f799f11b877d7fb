"""Every relative link, image and anchor in the README, the changelog and the docs resolves."""

from urllib.parse import unquote, urlsplit

import pytest

from support.pages import PAGES, anchors, links


def resolves(link, page):
    target = urlsplit(link)
    if target.scheme:
        return True
    path = page.parent / unquote(target.path) if target.path else page
    if target.fragment and path.suffix == ".md" and path.exists():
        return unquote(target.fragment) in anchors(path)
    return path.exists() and not target.fragment


def dead_links(page):
    return [link for link in links(page) if not resolves(link, page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert dead_links(page) == []


def test_anchors_are_those_of_github(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# `Policy.update_many`\n## Bounds, *blanks* & [größe](x.md)\n## Errata\n### Errata\n"
        "```sh\n# a comment\n```\n",
        encoding="utf-8",
    )
    assert list(anchors(page)) == [
        "policyupdate_many",
        "bounds-blanks--größe",
        "errata",
        "errata-1",
    ]


def test_dead_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# Größe\n", encoding="utf-8")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](#top) [b](other.md#größe) [c](https://example.org/#x) `[d](code.md)`\n"
        "[e](gone.md) [f](#bottom) ![g](gone.png) [h][name]\n\n[name]: gone.md#top\n\n"
        "| A table |\n|---|\n| [i](other.md#top) |\n",
        encoding="utf-8",
    )
    assert dead_links(page) == ["gone.md", "#bottom", "gone.png", "gone.md#top", "other.md#top"]
