"""Check the built book: `check_site.py SITE LOG` lists its faults, and fails if it has any."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

# Between dollar signs, with no space just inside them, or any backslash command.
TEX = re.compile(r"\$(?=\S)[^$]{1,200}(?<=\S)\$|\\[a-zA-Z]{2,}")


def warnings(log: str) -> list[str]:
    "The lines in which Quarto, Pandoc or Python warned."
    return [line for line in log.splitlines() if re.search(r"WARN|Warning:", line)]


def faults(site: Path) -> Iterator[str]:
    "Dead links, files fetched from the network, formulas left as TeX, and unreachable pages."
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    anchors = {path: {tag["id"] for tag in page.find_all(id=True)} for path, page in pages.items()}
    reached = {site / "index.html"}
    if site / "index.html" not in pages:
        yield "index.html: missing"
    for path, page in pages.items():
        name = path.relative_to(site)
        for tag in page.find_all(["a", "img", "link", "script"]):
            url = urlsplit(str(tag.get("href") or tag.get("src") or ""))
            if url.scheme or url.netloc:
                if tag.name != "a" and url.scheme != "data":
                    yield f"{name}: needs the network for {url.geturl()}"
                continue
            base = site if url.path.startswith("/") else path.parent
            target = (base / unquote(url.path).lstrip("/")).resolve() if url.path else path
            reached |= {target} - {path}
            dead_anchor = url.fragment and unquote(url.fragment) not in anchors.get(target, ())
            if not target.exists() or target.suffix == ".ipynb" or dead_anchor:
                yield f"{name}: dead link {url.geturl()}"
        for tag in page.find_all(["script", "style", "pre", "code", "math"]):
            tag.extract()
        text = page.get_text()
        yield from (f"{name}: unrendered formula {formula}" for formula in TEX.findall(text))
        yield from (f"{name}: unrendered link {link}" for link in re.findall(r"\]\(\S+\)", text))
    for path in pages.keys() - reached:
        yield f"{path.relative_to(site)}: no page links to it; add it to nbs/sidebar.yml"


if __name__ == "__main__":
    site, log = map(Path, sys.argv[1:])
    found = [*warnings(log.read_text(encoding="utf-8")), *faults(site.resolve())]
    sys.exit("\n".join(found) or None)
