"""Graph layout, by Graphviz's `dot` program."""

from __future__ import annotations

import re
import subprocess

from fcuda_py.explain.markup import Markup

_PATIENCE = 10  # seconds


class NoLayout(Exception):
    """The argument says why, in words for the reader."""


def lay_out(dot: str) -> Markup:
    try:
        done = subprocess.run(
            ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, timeout=_PATIENCE, check=True
        )
    except FileNotFoundError:
        raise NoLayout(
            "Graphviz is not installed (Debian and Ubuntu: apt install graphviz)"
        ) from None
    except subprocess.TimeoutExpired:
        raise NoLayout("Graphviz took too long to lay it out") from None
    except (OSError, subprocess.CalledProcessError):
        raise NoLayout("Graphviz failed to lay it out") from None
    svg = done.stdout.decode(errors="replace")
    # Its titles are our names for nodes, and its ids would clash between the graphs of a page.
    svg = re.sub(
        r"<!--.*?-->\n?|<title>.*?</title>\n?", "", svg[svg.find("<svg") :], flags=re.DOTALL
    )
    return Markup(re.sub(r'<g id="\w+"', "<g", svg))
