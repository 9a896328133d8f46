"""report.html in Chromium, opened from a directory that contains no other file."""

import os
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.report.page.html import render_notebook_html, render_page_files
from lssvm_bench.report.tables.registry import build_tables
from tests.report.factories import make_noisy_run

MARKUP = '</pre></title>"><img src="missing.png"><script>document.title = "ran"</script>{{ 7 * 7 }}'
NAMES = ["a_b & 50% <b>", "x|y", "=1+1", *(f"Model {number}" for number in range(9))]
DATA_DIRECTORY = "/home/somebody/data"


@pytest.fixture(scope="module")
def files():
    provenance = {"credit": f"The creators {MARKUP}", "path": f"{DATA_DIRECTORY}/custom.csv"}
    dataset = DatasetInfo(MARKUP, None, 100, 2, {"a": 50, "b": 50}, "f" * 64, [MARKUP], provenance)

    def get_fields(record):
        if (record.model, record.fold) == ("x|y", 0):
            return {"status": "failed", "error": MARKUP}
        return {"converged": False} if record.model == NAMES[0] else {"grid": {}}

    run = make_noisy_run(NAMES, [dataset], edit=get_fields)
    run.config["datasets"][0]["path"] = provenance["path"]
    run = replace(run, name=MARKUP, config_text=f"# {MARKUP}\npath: {provenance['path']}\n")
    return render_page_files(run, build_tables(run))


@pytest.fixture(scope="module")
def page_load(files, tmp_path_factory):
    """The open page, the URLs that it requested and its console messages."""
    executables = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    chromium = next(executables, None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium on PATH.")
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_bytes(files["report.html"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        # Bypass the Content Security Policy, which would mask a request or a script.
        page = browser.new_page(
            viewport={"width": 1280, "height": 800}, bypass_csp=True, offline=True
        )
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        yield page, requests, messages
        browser.close()


@pytest.fixture
def page(page_load):
    return page_load[0]


def test_page_makes_no_requests_and_logs_nothing(page_load):
    page, requests, messages = page_load
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert messages == []


def test_markup_in_labels_is_escaped(page):
    assert page.title().startswith(MARKUP)
    assert page.locator("script, b, img:not([src^='data:'])").count() == 0
    for selector in (
        "h1",
        "#table-accuracy",
        "#table-problems",
        "#diagnostics",
        "#methods",
        "#config",
    ):
        assert MARKUP in page.inner_text(selector), selector
    assert f"The creators {MARKUP}" in page.inner_text("#provenance")
    headings = page.locator("[id^='table-accuracy'] thead th").all_inner_texts()
    assert [heading for heading in headings if heading != "Dataset"] == NAMES


def test_every_figure_is_displayed_and_saved_as_png_and_pdf(page, files):
    displayed_ids = page.eval_on_selector_all(
        "img", "images => images.filter(i => i.naturalWidth).map(i => i.parentNode.id)"
    )
    names = [name.removeprefix("figure-") for name in displayed_ids]
    assert names == ["spread", "accuracy-time", "tuning"]
    saved = {f"figures/{name}.{suffix}" for name in names for suffix in ("png", "pdf")}
    assert set(files) == {"report.html", *saved}
    assert "Critical difference diagram: not drawn" in page.inner_text("#figures")


def test_summary_has_findings_main_table_and_main_figure(page):
    assert page.locator("main > :first-child").get_attribute("id") == "summary"
    assert "did not converge" in page.inner_text("#summary > .warning:first-child")
    ids = page.eval_on_selector_all("#summary figure", "items => items.map(item => item.id)")
    assert (ids[0], ids[-1]) == ("table-accuracy", "figure-spread")


def test_notebook_fragment_is_self_contained_and_scopes_its_styles(page):
    fragment = render_notebook_html(
        make_noisy_run([MARKUP, "B"], edit=lambda record: {"converged": False})
    )
    notebook = page.context.browser.new_page(offline=True)
    notebook.set_content(f'<p class="note left" id="outside">Text</p>{fragment}')
    assert notebook.locator("script, img, link").count() == 0
    assert MARKUP in notebook.inner_text("#table-accuracy thead")
    assert f"did not converge: {MARKUP}" in notebook.inner_text(".lssvm-bench")
    opacities = "notes => notes.slice(0, 2).map(note => getComputedStyle(note).opacity)"
    assert notebook.eval_on_selector_all("p.note", opacities) == ["1", "0.75"]
    notebook.close()


def test_every_link_has_a_target(page):
    links = page.locator("a").all()
    assert len(links) == 8
    for link in links:
        link.click()
        assert page.locator(":target").count() == 1, link.inner_text()


def test_twelve_models_fit_laptop_width_and_only_tables_scroll_on_phone(page):
    overflow = "items => items.filter(item => item.scrollWidth > item.clientWidth).length"
    assert page.eval_on_selector_all("html, .scroll", overflow) == 0
    page.set_viewport_size({"width": 390, "height": 800})
    n_overflowing = page.eval_on_selector_all("html", overflow)
    page.set_viewport_size({"width": 1280, "height": 800})
    assert n_overflowing == 0


def test_absolute_data_directories_are_redacted(files):
    text = re.sub(r'base64,[^"]*', "", files["report.html"].decode())
    assert "custom.csv" in text
    assert "somebody" not in text
