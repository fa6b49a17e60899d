"""The book's checker passes a sound site, and fails on each kind of fault."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[1] / "tools" / "check_site.py"
SOUND = """<a href="guide.html#start">Guide</a> <a href="https://example.org">Elsewhere</a>
<math><annotation>\\beta</annotation></math> <code>$HOME/$USER</code> From $5 to $10."""


def check(folder, home, log=""):
    (folder / "index.html").write_text(home)
    (folder / "guide.html").write_text('<h2 id="start">Start</h2>')
    (folder / "log").write_text(log)
    command = [sys.executable, CHECKER, folder, folder / "log"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_sound_site_passes(tmp_path):
    done = check(tmp_path, SOUND, "[1/2] index.ipynb")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("home", "log", "message"),
    [
        (SOUND + '<a href="gone.html">', "", "dead link gone.html"),
        (SOUND + '<a href="guide.html#end">', "", "dead link guide.html#end"),
        (SOUND + '<img src="gone.png">', "", "dead link gone.png"),
        (SOUND + '<script src="https://example.org/math.js"></script>', "", "needs the network"),
        (SOUND + "<p>Let $n$ be</p>", "", "unrendered formula $n$"),
        (SOUND + "<p>$$ \\frac 1 2 $$</p>", "", "unrendered formula"),
        (SOUND + "<p>[Guide](guide.html)</p>", "", "unrendered link"),
        ("", "", "guide.html: no page links to it"),
        (SOUND, "WARN: Unable to resolve link target", "Unable to resolve"),
        (SOUND, "[WARNING] Could not convert TeX math", "Could not convert"),
    ],
)
def test_a_fault_fails(tmp_path, home, log, message):
    done = check(tmp_path, home, log)
    assert done.returncode == 1 and message in done.stderr
