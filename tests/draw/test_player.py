import html

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.draw.firefox import firefox

pytestmark = pytest.mark.browser
SCREENS = [(1280, 720, 14), (390, 760, 11)]  # width, height, and the smallest text, in pixels
# Steps through a player, and says what is too small, out of sight or out of place.
FAULTS = """least => {
    const root = document.querySelector(".tfmini-player"), all = selector => [...root.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect(), faults = new Set(), buttons = all("button:not([hidden])");
    const inside = (one, other) => one.left > other.left - 1 && one.right < other.right + 1
        && one.top > other.top - 1 && one.bottom < other.bottom + 1;
    const next = buttons.find(button => button.textContent === "Next"), nextTop = box(next).top;
    const screen = {left: 0, top: 0, right: innerWidth, bottom: innerHeight};
    for (let frame = 0; frame <= root.querySelector("input").max; frame++, next.click()) {
        if (!all("text").length) faults.add("no text");
        for (const text of all("text")) {
            const size = text.getAttribute("font-size") * text.getScreenCTM().a;
            if (size < least) faults.add(`${text.textContent} is ${size.toFixed(1)} px`);
        }
        for (const ring of all("[stroke='#C00000'][stroke-dasharray]").filter(ring => !ring.nextSibling?.tagName))
            if (!inside(box(ring), box(ring.ownerSVGElement.parentNode))) faults.add(`no ring in sight in ${frame}`);
        for (const pane of all(".stage > div").slice(1))
            if (pane.scrollWidth > pane.clientWidth + 1) faults.add(`${pane.textContent} is cut off`);
        const [caption] = all("[aria-live]");  // one that would take over a fifth of the screen scrolls
        if (caption.clientHeight + 3 < Math.min(caption.scrollHeight, innerHeight / 5)) faults.add("a caption is cut");
        if (box(next).top !== nextTop) faults.add("the buttons move");
    }
    if (buttons.some(one => box(one).height < 44 || box(one).width < 44 || !inside(box(one), screen)))
        faults.add("buttons");
    const slider = box(all("input")[0]), meets = one => one.right > slider.left && one.left < slider.right;
    if (buttons.map(box).some(one => meets(one) && one.bottom > slider.top + 1)) faults.add("a covered button");
    return [...faults];
}"""


@pytest.fixture
def expression():
    x, y, z = (tf.var(value, name=name) for name, value in zip("xyz", (-2.0, 5.0, -4.0), strict=True))
    return tf.multiply(tf.add(x, y, name="q"), z, name="f")


@pytest.fixture(scope="module")
def players():
    (X, y), ones = tf.datasets.moons(40), np.ones((3, 3, 3, 1), "float32")
    small, large = tf.Network([2, 2, 1], "sigmoid", seed=0), tf.Network([3, 4, 4, 3], "tanh", "softmax", seed=0)
    trained = tf.Network([2, 8, 1], output="sigmoid", scale="standard", seed=0)
    images = np.arange(75, dtype="float32").reshape(1, 5, 5, 3)
    with tf.Graph().as_default():
        return {
            "ops of 2-2-1": tf.draw.steps(small, inputs=[1, 2], target=1),
            "ops of 3-4-4-3": tf.draw.steps(large, inputs=[1, 2, 3], target=1),
            "neurons of 2-2-1": tf.draw.steps(small, inputs=[1, 2], target=1, view="neurons", learning_rate=0.5),
            "neurons of 3-4-4-3": tf.draw.steps(large, inputs=[1, 2, 3], target=1, view="neurons"),
            "grid": tf.draw.steps(tf.conv2d(images, ones), view="grid"),
            "replay": tf.plot.replay(trained, trained.fit(X, y, 4, record=2, verbose=False), X, y),
        }


def shown(page):
    return page.eval_on_selector_all(".tfmini-player", "players => players.map(player => Number(player.dataset.frame))")


def test_buttons_keys_and_slider_work_offline(page, expression, tmp_path):
    player, requests, errors = tf.draw.steps(expression), [], []
    player.save(tmp_path / "run.html")
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "run.html").as_uri())
    for key, frame in [("ArrowLeft", 0), ("ArrowRight", 1), ("End", 10), ("ArrowRight", 10), ("Home", 0)]:
        page.keyboard.press(key)
        assert shown(page) == [frame]
    for button, frame in [("Last", 10), ("Back", 9), ("First", 0), ("Next", 1)]:
        page.get_by_role("button", name=button).click()
        assert shown(page) == [frame]
    page.get_by_role("slider").fill("4")
    page.get_by_role("slider").press("ArrowRight")
    assert page.locator("[aria-live]").inner_text() == player.frames[5].caption
    assert "3 × (−4) = −12" in page.locator("svg").text_content()
    assert not errors and all(url.startswith(("file:", "data:")) for url in requests)


def test_playing_stops_at_the_end(page, expression):
    page.clock.install()
    page.set_content(tf.draw.steps(expression).html)
    page.keyboard.press("Space")
    assert page.get_by_role("button", name="Pause").count() == 1
    page.clock.run_for(60_000)
    assert shown(page) == [10] and page.get_by_role("button", name="Play").count() == 1


def test_two_on_a_page_hear_only_their_own_keys(page, expression):
    page.set_content(2 * tf.draw.steps(expression)._repr_html_())
    page.locator(".tfmini-player svg").nth(1).wait_for()
    page.evaluate("heard = []; document.addEventListener('keydown', event => heard.push(event.key))")
    page.keyboard.press("ArrowRight")
    page.locator(".tfmini-player svg").nth(1).click()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "b"):
        page.keyboard.press(key)
    assert shown(page) == [0, 2]
    assert page.evaluate("heard") == ["ArrowRight", "ArrowDown", "b"]


@pytest.mark.parametrize(("width", "height", "least"), SCREENS)
def test_every_frame_can_be_read(page, players, width, height, least):
    page.set_viewport_size({"width": width, "height": height})
    for name, player in players.items():
        page.set_content(player.html)
        assert page.evaluate(FAULTS, least) == [], name


def test_every_frame_can_be_read_in_firefox(players, tmp_path):
    with firefox(tmp_path) as send:
        for (width, height, least), (name, player) in [(one, other) for one in SCREENS for other in players.items()]:
            # Its window is never as narrow as a phone.
            frame = f'<iframe width="{width}" height="{height}" srcdoc="{html.escape(player.html)}"></iframe>'
            (tmp_path / "page.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
            send("Navigate", url=(tmp_path / "page.html").as_uri())
            send("SwitchToFrame", id=0)
            assert send("ExecuteScript", script=f"return ({FAULTS})({least})", args=[]) == [], (name, width)


def test_a_small_network_opens_whole_in_a_small_notebook(page):
    net = tf.Network([2, 2, 2], seed=0)
    player = tf.draw.steps(net, view="neurons", inputs=[1, 2], target=[1, 1], learning_rate=0.1)
    page.set_viewport_size({"width": 796, "height": 600})
    page.set_content(player._repr_html_())
    page.get_by_role("button", name="Zoom").wait_for()
    picture, stage = (page.locator(one).bounding_box() for one in (".stage svg", ".stage"))
    assert 700 < picture["width"] <= stage["width"] and picture["height"] <= stage["height"]
    page.get_by_role("button", name="Zoom").click()
    assert page.locator(".stage svg").first.bounding_box()["width"] > stage["width"]


def test_z_shows_the_whole_and_the_measuring_then_sees_small_text(page, players):
    page.set_content(players["ops of 3-4-4-3"].html)
    page.keyboard.press("z")
    assert page.locator("svg").bounding_box()["height"] < 720 and any("px" in one for one in page.evaluate(FAULTS, 14))


def test_it_grows_with_the_window_and_the_replay_stacks_on_a_phone(page, players):
    page.set_content(players["replay"].html)
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.wait_for_function("document.querySelector('svg').clientWidth > 1900")
    page.set_viewport_size({"width": 390, "height": 760})
    page.wait_for_function("document.querySelectorAll('svg').length === 3")
    one, two, three = (svg.bounding_box() for svg in page.locator("svg").all())
    assert one["y"] + one["height"] <= two["y"] + 1 and two["y"] + two["height"] <= three["y"] + 1


def test_a_clicker_steps_and_a_reload_keeps_the_step(page, expression, tmp_path):
    tf.draw.steps(expression).save(tmp_path / "run.html")
    page.goto((tmp_path / "run.html").as_uri())
    for key in ("PageDown", "PageDown", "ArrowDown", "PageDown", "PageUp"):
        page.keyboard.press(key)
    page.reload()
    assert shown(page) == [3] and page.url.endswith("#4")
    for address, frame in [("#9", 8), ("#999", 10), ("#nonsense", 0)]:
        page.goto((tmp_path / "run.html").as_uri() + address)
        page.wait_for_selector(f"[data-frame='{frame}']")


@pytest.mark.parametrize("clicked", ["button:text('First')", "button:text('Last')", "svg"])
def test_space_plays_after_a_click(page, expression, clicked):
    page.set_content(tf.draw.steps(expression)._repr_html_())
    page.click(clicked)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    assert page.get_by_role("button", name="Pause").count() == 1


def test_full_screen(page, expression):
    page.set_content(tf.draw.steps(expression)._repr_html_())
    page.get_by_role("button", name="Full screen").click()
    page.wait_for_function("document.fullscreenElement?.clientHeight === innerHeight")
    page.get_by_role("button", name="Leave").click()
    page.wait_for_function("!document.fullscreenElement")


def test_dark_mode(page, expression, players):
    def fills():
        return page.eval_on_selector_all("svg [fill]", "all => all.map(one => one.getAttribute('fill'))")

    page.set_content(tf.draw.steps(expression, theme="dark").html)
    dark = fills()
    page.set_content(tf.draw.steps(expression).html)
    assert fills()[0] == "#FFFFFF"
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("rect[fill='#1B232B']")
    assert fills() == dark
    for player in players.values():
        page.set_content(player.html)
        assert fills()[0] == dark[0]
    page.set_content(tf.draw.steps(expression, theme=tf.draw.Theme()).html)
    assert fills()[0] == "#FFFFFF"
    for ink, paper in [("black", "#FFFFFF"), ("white", dark[0])]:  # in a notebook, that decides
        page.set_content(f"<body style='color:{ink}'>{tf.draw.steps(expression)._repr_html_()}")
        page.wait_for_selector("svg")  # the frames are inflated first
        assert fills()[0] == paper


def test_without_scripts_it_starts_at_the_first_frame_and_steps(chromium, expression):
    player = tf.draw.steps(expression)
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(player._repr_html_())
        assert "trust the notebook" in page.inner_text("body") and "−12" not in page.inner_text("body")
        (back, forth), image = (50, 140), page.locator("img").first.bounding_box()
        on_top = "([x, y]) => document.elementFromPoint(x, y).alt"
        for x, frame in [(back, 1), (forth, 2), (forth, 3), (back, 2), (forth, 3), (forth, 4), (back, 3), (back, 2)]:
            page.mouse.click(x, 40)
            assert page.evaluate(on_top, [image["x"] + 9, image["y"] + 9]) == f"Frame {frame}"


def test_names_stay_text(page):
    name = '<0><i>x</i><!--fill="#FFF'
    page.set_content(tf.draw.steps(tf.exp(tf.var(0.0, name=name), name="</script><i>")).html)
    page.keyboard.press("ArrowRight")
    assert page.locator("[aria-live]").inner_text() == f"{name} holds 0." and page.locator("i").count() == 0
    page.set_viewport_size({"width": 390, "height": 760})
    X, y = pd.DataFrame(np.eye(2), columns=[name, "</script><i>"]), ["<i>", "$&"]
    net = tf.Network([2, 1], output="sigmoid")
    history = net.fit(X, y, 1, record=2, verbose=False)
    for player in (tf.plot.replay(net, history, X, y), tf.draw.steps(net, inputs=X[:1], target="<i>", view="neurons")):
        page.set_content(player._repr_html_())
        assert "</script><i>" in page.locator(".stage").text_content() and page.locator("i").count() == 0


def test_in_a_notebooks_html_export(page, expression):
    import nbformat
    from nbconvert import HTMLExporter

    output = nbformat.v4.new_output("display_data", {"text/html": tf.draw.steps(expression)._repr_html_()})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output]) for _ in range(2)])
    page.route("**/*", lambda route: route.abort())
    page.set_content(HTMLExporter().from_notebook_node(notebook)[0])
    page.get_by_role("button", name="Next").first.click()
    assert shown(page) == [1, 0]
