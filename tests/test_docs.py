"""The README and the manual: examples run and draw the pictures shown, links lead somewhere, and the site builds."""

import inspect
import re
import subprocess
import sys

import pytest

import tfmini as tf
from docs.examples import FIGURES, PAGES, ROOT, pictures, program, run
from docs.site.manual_docstrings import restructured
from tests.pyodide.host import Host, serving
from tests.pyodide.running import pyodide_folder
from tfmini.cli import main
from tfmini.draw.playground.site import pyodide

DOCS = ROOT / "docs"
WITH_EXAMPLES = [page for page in PAGES if program(page).strip()]


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each link within the repository, as (file, anchor)."""
    targets = re.findall(r"(?:\]\(|src=\")(?!\w+:)([^)\"#]*)#?([^)\"]*)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in targets]


def anchors(page):
    """Those that git hosts give to the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.slow
@each_of(WITH_EXAMPLES)
def test_examples_run_and_draw_the_pictures_shown(page, tmp_path):
    run(page, tmp_path)
    for name in pictures(page):
        drawn = (tmp_path / name).read_bytes()
        # Trained weights round differently on another processor, and plots change with matplotlib's version.
        if ".fit(" not in program(page).partition(name)[0] and b"matplotlib" not in drawn:
            is_same = drawn == (FIGURES / name).read_bytes()
            assert is_same, f"{name} is stale; run: python docs/examples.py"


def test_the_manual_keeps_only_the_pictures_that_it_shows():
    assert set(FIGURES.iterdir()) <= {file for page in PAGES for file, _ in links(page)}


@each_of([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


def test_the_source_cites_only_pages_that_exist():
    cited = {name for file in (ROOT / "tfmini").rglob("*.py") for name in re.findall(r"docs/[\w/-]+\.md", read(file))}
    assert cited and [name for name in cited if not (ROOT / name).exists()] == []


def test_the_start_page_lists_every_page():
    assert set(DOCS.glob("*.md")) - {file for file, _ in links(DOCS / "index.md")} == {DOCS / "index.md"}
    assert set(DOCS.glob("api/*.md")) <= {file for file, _ in links(DOCS / "api.md")}


@each_of(sorted(DOCS.glob("*.md")))
def test_an_example_comes_before_any_table(page):
    assert "\n|---" not in read(page).partition("```")[0]


def public_names():
    modules = {"tf": tf, "L": tf.layers, "tf.draw": tf.draw, "tf.plot": tf.plot, "tf.datasets": tf.datasets}
    names = {"tf.NetworkClassifier", "tf.NetworkRegressor"}
    for prefix, module in modules.items():
        members = getattr(module, "__all__", dir(module))
        names |= {f"{prefix}.{name}" for name in members if not inspect.ismodule(getattr(module, name))}
    return names | {f"tf.errors.{name}" for name in vars(tf.errors) if re.fullmatch(r"\w+(Error|Warning)", name)}


def test_the_reference_lists_every_public_name_and_command(capsys):
    listed = set(re.findall(r"`([^`]+)`", "".join(map(read, DOCS.glob("api/*.md")))))
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.search(r"\{(.+?)\}", capsys.readouterr().out)[1].split(",")
    assert (public_names() | {f"tfmini {command} --help" for command in commands}) - listed == set()


def test_a_docstring_gets_markup_and_loses_no_character():
    docstring = "z / |z| for [*size].\n\n>>> f(1)\n\nfirst, b:  a `node`,\n           or two.\nlast: x_\nAfter all."
    assert [block for block in restructured(docstring).split("\n\n") if block] == [
        r"z / \|z\| for [\*size].",
        ".. code-block:: python",
        "   f(1)",
        "first, b\n   a \\ `node`\\ , or two.\nlast\n   x\\_",
        "After all.",
    ]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = subprocess.run([sys.executable, "-m", "sphinx", "-W", "-q", DOCS, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.slow
def test_the_site_has_no_broken_link_and_needs_no_other_host(site):
    pages = {page: read(page) for page in site.rglob("*.html") if "playground" not in page.relative_to(site).parts[:-1]}
    ids = {page: set(re.findall(r' id="([^"]+)"', text)) for page, text in pages.items()}
    for page, text in pages.items():
        assert not re.search(r'<(?:script|link|img|iframe)[^>]* (?:src|href)="(?:https?:)?//', text), page
        for file, anchor in set(re.findall(r'<\w[^>]* (?:src|href)="(?!\w+:)([^"#?]*)[^"#]*#?([^"]*)"', text)):
            target = (page.parent / (file or page.name)).resolve()
            assert target.is_file(), (page, file)
            assert not anchor or target not in ids or anchor in ids[target], (page, file, anchor)


@pytest.mark.slow
def test_the_site_has_a_signature_and_a_docstring_for_each_name(site):
    reference = "".join(map(read, site.glob("api/*.html")))
    entries = re.findall(r'<dt class="sig[^"]*" id="([\w.]+)">(.*?)</dt>\s*<dd>(.*?)<(?:/dd|dl)', reference, re.DOTALL)
    plain = {name: [re.sub(r"<[^>]+>", "", part).strip() for part in parts] for name, *parts in entries}
    wanted = {re.sub(r"^tf", "tfmini", re.sub(r"^L", "tf.layers", name)) for name in public_names()}
    assert wanted - set(plain) == {f"tfmini.{dtype}" for dtype in ("bool", "float32", "float64", "int32", "int64")}
    assert [name for name, (signature, text) in plain.items() if re.search(r"\*args|&lt;", signature) or not text] == []
    assert re.match(r"tf\.softmax\(z, \*, axis=-1, name=None\)", plain["tfmini.softmax"][0])


@pytest.fixture
def address(site):
    with serving(Host(site)) as host:
        yield host.url


@pytest.mark.browser
def test_the_site_in_a_browser(address, page):
    elsewhere = []
    page.route(
        lambda url: not url.startswith(address), lambda route: (elsewhere.append(route.request.url), route.abort())
    )
    page.goto(address)
    page.get_by_role("textbox", name="Search").fill("early stopping")
    page.keyboard.press("Enter")
    page.locator("#search-results").get_by_role("link", name="Early stopping").first.click()
    page.wait_for_url("**/overfitting.html*")

    page.goto(f"{address}training.html")
    page.get_by_role("link", name="tf.Network.fit").click()
    page.locator("dt:target + dd dl.simple > dt", has_text="validation_split").wait_for()

    page.goto(f"{address}gallery.html")
    page.get_by_role("link", name="Open the gallery").click()
    page.locator("#card-lenet-volumes").wait_for()

    page.set_viewport_size({"width": 390, "height": 760})
    for name in ("index", "tutorial", "file-format", "api/drawing", "api/layers"):
        page.goto(f"{address}{name}.html")
        assert page.evaluate("document.documentElement.scrollWidth") == 390, name
    assert elsewhere == []


@pytest.mark.browser
def test_the_sites_playground_trains(address, page):
    """The test answers in the place of Pyodide's CDN, and refuses any other host."""
    files = {pyodide.CDN + name: pyodide_folder() / "node_modules" / "pyodide" / name for name in pyodide.SIZES}
    files[pyodide.CDN + pyodide.numpy_wheel(pyodide.CDN_NUMPY)] = next(pyodide_folder().glob("numpy-*.whl"))
    page.context.route(lambda url: url.startswith("http") and not url.startswith(address), lambda route: route.abort())
    page.context.route(
        lambda url: url in files,
        lambda route: route.fulfill(path=files[route.request.url], headers={"Access-Control-Allow-Origin": "*"}),
    )
    page.set_default_timeout(180_000)
    page.goto(f"{address}playground.html")
    page.get_by_role("link", name="Open the playground").click()
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("/[1-9]/.test(document.querySelector('.tfp-counter').textContent)")
