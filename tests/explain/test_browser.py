"""The page in headless Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support import ROOT

from fcuda_py.cli.main import main

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver on PATH"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "dwt.html"
    assert main(["explain", str(ROOT / "samples/cuda/dwt.cu"), "-O1", "-o", str(page)]) == 0
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    # A container has no sandbox to offer, and little shared memory.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1400,1000"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        driver.get(page.as_uri())
        yield driver


@pytest.fixture
def find(browser):
    yield lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)
    assert browser.get_log("browser") == []


def texts(elements):
    return [element.get_property("textContent").strip() for element in elements]


def press(browser, element):
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()


def test_lines_are_linked_both_ways(browser, find):
    press(browser, find(".source [data-n='44']")[0])
    chosen = find(".design .chosen")
    assert any(text.startswith("memcpy(&approx[") for text in texts(chosen))
    pane, first = find(".design .listing")[0].rect, chosen[0].rect
    assert pane["y"] <= first["y"] <= pane["y"] + pane["height"]

    (load,) = browser.find_elements(By.XPATH, "//*[@data-link][contains(., 'data1 = shared')]")[1:]
    press(browser, load)
    assert texts(find(".source .chosen")) == ["float data1 = shared[2 * tid + 1];"]
    assert find(".source .pointed") == find(".source .chosen")


def test_the_stepper_steps_over_idle_passes(browser, find):
    def shown():
        return texts(find("#passes article:not([hidden]) > h3"))

    assert shown() == ["frontend"]
    press(browser, next(tab for tab in find("#passes .tab") if tab.text.startswith("regions")))
    back, forward = find("#passes .arrow")
    press(browser, forward)
    assert shown() == ["barriers"]
    assert "block barrier;" in texts(find("#passes article:not([hidden]) .removed"))
    back.send_keys(Keys.ARROW_LEFT)
    assert shown() == ["regions"]


def test_a_narrow_page_does_not_scroll_sideways(browser, find):
    metrics = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        assert find("html")[0].get_property("scrollWidth") <= 380
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
