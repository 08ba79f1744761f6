"""Adds to the site the pages that are not files of docs/, and points the repository's links at them."""

import os
import re
from pathlib import Path

import cpp_reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = sorted(main.parent for main in ROOT.glob("examples/*/main.cpp"))

# Files and folders outside docs/, and the pages that show them.
TOP_PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changes.md"}
EXAMPLE_PAGES = {folder: f"examples/{folder.name}.md" for folder in EXAMPLES}
WIDE_PAGES = {"index.md", "gallery.md"}


def relinked(markdown: str, folder: Path) -> str:
    """Turns links that work in the repository, from `folder`, into those of a page at the top of the site."""

    def in_site(link: re.Match[str]) -> str:
        target = (folder / link[0]).resolve()
        return (TOP_PAGES | EXAMPLE_PAGES).get(target) or os.path.relpath(target, ROOT / "docs")

    return re.sub(r'(?:(?<=\]\()|(?<=src="))[\w./-]+(?=[#)"])', in_site, markdown)


def example_page(folder: Path) -> str:
    parts = [f"# examples/{folder.name}", "The source of an example from the [gallery](../gallery.md)."]
    for file in sorted(folder.glob("*.[ch]pp"), key=lambda file: (file.name != "main.cpp", file.stem, file.suffix)):
        parts += [f"## {file.name}", f"```cpp\n{file.read_text(encoding='utf-8')}```"]
    return "\n\n".join(parts)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {page: relinked(file.read_text(encoding="utf-8"), ROOT) for file, page in TOP_PAGES.items()}
    for page, markdown in (pages | cpp_reference.pages()).items():
        files.append(File.generated(config, page, content=markdown))
    for folder, page in EXAMPLE_PAGES.items():
        files.append(File.generated(config, page, content=example_page(folder), inclusion=InclusionLevel.NOT_IN_NAV))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri in WIDE_PAGES:
        page.meta["hide"] = ["navigation", "toc"]
    markdown = re.sub(r"^  - ", "    - ", markdown, flags=re.MULTILINE)  # GitHub nests a list by two spaces
    if page.file.generated_by:
        return markdown
    return relinked(markdown, ROOT / "docs").replace("<!-- index of names -->", cpp_reference.index())
