"""Checks that each link in the README and the manual leads somewhere, and that the index lists every page."""

import re
import sys
from pathlib import Path


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    targets = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets if "://" not in path]


def faults(root: Path) -> list[str]:
    pages = sorted((root / "docs").rglob("*.md"))
    index = root / "docs" / "index.md"
    listed = {index} | {target for target, _ in links(index)}
    found = [f"{index} does not list {page}" for page in pages if page not in listed]
    for page in [root / "README.md", *pages]:
        for target, anchor in links(page):
            if not target.exists() or (anchor and anchor not in anchors(target)):
                found.append(f"{page}: there is no {target}#{anchor}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
