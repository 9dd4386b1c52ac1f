import pytest

import tfmini as tf

pytestmark = pytest.mark.browser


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
    page.evaluate("heard = []; document.addEventListener('keydown', event => heard.push(event.key))")
    page.keyboard.press("ArrowRight")
    page.locator(".tfmini-player svg").nth(1).click()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "b"):
        page.keyboard.press(key)
    assert shown(page) == [0, 2]
    assert page.evaluate("heard") == ["ArrowRight", "ArrowDown", "b"]


def test_without_scripts_there_is_a_still(chromium, expression):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(tf.draw.steps(expression)._repr_html_())
        assert page.locator("img").bounding_box()["width"] > 300 and page.get_by_role("button").count() == 0


def test_names_stay_text(page):
    name = "</script><i>x</i><!--"
    page.set_content(tf.draw.steps(tf.exp(tf.var(0.0, name=name), name=name)).html)
    page.keyboard.press("ArrowRight")
    assert page.locator("[aria-live]").inner_text() == f"{name} holds 0." and page.locator("i").count() == 0


def test_in_a_notebooks_html_export(page, expression):
    import nbformat
    from nbconvert import HTMLExporter

    output = nbformat.v4.new_output("display_data", {"text/html": tf.draw.steps(expression)._repr_html_()})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output]) for _ in range(2)])
    page.route("**/*", lambda route: route.abort())
    page.set_content(HTMLExporter().from_notebook_node(notebook)[0])
    page.get_by_role("button", name="Next").first.click()
    assert shown(page) == [1, 0]
