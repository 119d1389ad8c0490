import html
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from support import kernel

import fcuda_py
from fcuda_py.cli.main import main
from fcuda_py.explain.story import SECTIONS

REVERSE = "samples/cuda/reverse.cu"
AWKWARD = """// </pre></script><marquee>& "\\N \x1b[31m
template <int N> struct Box { int v[N]; };
template <int N> __global__ void k(int *größe, int n) {
    __shared__ Box<N> box;
    int t = threadIdx.x;
    box.v[t] = t<n && n>t ? größe[t] & 1 : '"'; /* <marquee> */
    __syncthreads();
    if (n < 3) printf("</td><marquee>\\n");
    größe[t] = box.v[N - 1 - t];
}"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_source_text_stays_text_and_the_page_needs_nothing(explain, tmp_path):
    (source := tmp_path / "<marquee>&.cu").write_text(AWKWARD)
    words = source, "--kernel", "k<64>", "--block", 64, "-O1"
    page = Page(explain(*words, "-o", "-"))
    assert "marquee" not in page.tags
    assert page.tags.count("script") == 1
    assert "// </pre></script><marquee>&" in page.text
    assert "k<64>, from <marquee>&.cu" in page.text
    assert page.links == ["data:,", *(f"#{name}" for name in SECTIONS)]
    assert "Graphviz failed" not in page.text
    assert "\x1b" not in page.text + explain(*words, "--only", "code")


def test_without_graphviz_the_graphs_are_text(explain, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    page = Page(explain(REVERSE, "-O1", "-o", "-"))
    assert "Graphviz is not installed" in page.text
    assert "load data into data_buf" in page.text
    assert "svg" in page.tags


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_dot_writes_graphs_that_graphviz_reads(explain, tmp_path):
    explain(REVERSE, "-O1", "--dot", tmp_path / "graphs")
    files = sorted((tmp_path / "graphs").iterdir())
    names = ["interference-O1-bram1", "interference-O1", "regions-after", "regions-before"]
    assert [file.stem for file in files] == names
    done = subprocess.run(["dot", "-Tplain", *files], capture_output=True, text=True, check=True)
    assert not done.stderr
    assert "barrier, line 8" in done.stdout


def test_a_refusal_leaves_the_old_page(tmp_path, capsys):
    (source := tmp_path / "k.cu").write_text(kernel("y[i] = z;"))
    (page := tmp_path / "k.html").write_text("old")
    assert main(["explain", str(source), "-o", str(page), "--dot", str(tmp_path / "graphs")]) == 1
    assert "k.cu:4:12: error:" in capsys.readouterr().err
    assert sorted(tmp_path.iterdir()) == [source, page]
    assert page.read_text() == "old"


def test_the_source_is_never_overwritten(tmp_path):
    (source := tmp_path / "k.cu").write_text(text := kernel(""))
    assert main(["explain", str(source), "-O0", "-o", str(source)]) == 1
    assert source.read_text() == text


@pytest.mark.parametrize(
    "command", ["gamma.cu -O1", "histogram.cu -O0", "saxpy.cu --coarsen-blocks 2 --cores 2"]
)
def test_text_has_every_section(explain, command):
    text = explain(*f"samples/cuda/{command}".split())
    assert len(re.findall(r"^=+$", text, re.M)) == len(SECTIONS)
    assert "The launch takes an estimated" in text


def test_a_design_shows_its_page_in_a_notebook(explain):
    frame = fcuda_py.translate(REVERSE, level=1)._repr_html_()
    inner = re.fullmatch(r'<iframe srcdoc="([^"]*)" sandbox="allow-scripts".*></iframe>', frame)[1]
    assert html.unescape(inner) == explain(REVERSE, "-O1", "-o", "-")
