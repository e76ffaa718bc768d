"""Reports, the forum view and the live page, in headless Chromium."""

import http.client
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
lazy from selenium import webdriver
lazy from selenium.webdriver.support.wait import WebDriverWait

from markovkit.scenario.loader import list_bundled_scenarios

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>&amp;\\N"
PHONE_WIDTH = 375
CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser_path = shutil.which("chromium")
    driver_path = shutil.which("chromedriver")
    if not (browser_path and driver_path):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.name == "posix" and os.geteuid() == 0:  # Chromium's sandbox does not start as root.
        options.add_argument("--no-sandbox")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as browser:
        yield browser


class Page:
    def __init__(self, browser):
        self.browser = browser

    def navigate_to(self, url_or_path, width=1200):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        url = url_or_path if isinstance(url_or_path, str) else url_or_path.resolve().as_uri()
        self.browser.get(url)

    def find_visible(self, selector):
        elements = self.browser.find_elements("css selector", selector)
        return [element for element in elements if element.is_displayed()]

    def get_text(self, selector="body"):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        return self.browser.execute_script(script, selector)

    def wait_for_text(self, text, selector="body"):
        wait = WebDriverWait(self.browser, timeout=60, poll_frequency=0.05)
        return wait.until(lambda _: text in self.get_text(selector))

    def fill_input(self, selector, text):
        self.wait_for_text("Reset")
        (input_element,) = self.find_visible(selector)
        input_element.clear()
        input_element.send_keys(text)

    def fits_viewport(self):
        script = "return document.documentElement.scrollWidth <= innerWidth"
        return self.browser.execute_script(script)

    def assert_no_images_or_console_errors(self):
        """Pages have no `<img>`, so one can come only from unescaped user text."""
        assert self.browser.find_elements("tag name", "img") == [], self.browser.current_url
        assert self.browser.get_log("browser") == [], self.browser.current_url


@pytest.fixture
def page(browser):
    browser.get("about:blank")
    browser.get_log("browser")  # Reading the log clears it.
    yield Page(browser)
    browser.get("about:blank")


@pytest.fixture
def start_server(write_file):
    """A function that starts `markovkit serve` and returns its URL."""
    processes = []

    def start_server(scenario):
        command = [sys.executable, "-m", "markovkit", "serve", str(scenario)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        return process.stdout.readline().split()[1]

    yield start_server
    for process in processes:
        process.terminate()
        process.communicate()


def test_demo_index_is_forum_and_every_page_fits_phone_width(invoke_cli, page):
    assert "markovkit-demo/index.html" in invoke_cli("demo").output
    page.navigate_to(Path("markovkit-demo/index.html"), width=PHONE_WIDTH)
    assert "Bots wrote these" in page.get_text()
    urls = [link.get_attribute("href") for link in page.find_visible(".gallery a")]
    assert len(urls) == len(list_bundled_scenarios())
    for url in urls:
        page.navigate_to(url, width=PHONE_WIDTH)
        assert "matches its golden file" in page.get_text(), url
        assert page.fits_viewport(), url
        page.assert_no_images_or_console_errors()


def test_forum_sorts_posts_collapses_comments_and_opens_profiles(invoke_cli, page):
    invoke_cli("run", "word-bots", "--report", "site")
    page.navigate_to(Path("site/index.html"))
    page.find_visible(".front [data-order=top]")[0].click()
    score_elements = page.find_visible(".front .post:not(.pinned) .votes b")
    scores = [int(element.text) for element in score_elements]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == 6

    page.find_visible(".front h3 a")[0].click()
    assert not page.find_visible(".front")
    comment_count = len(page.find_visible(".comment .message-body"))
    page.find_visible(".comment summary > b")[0].click()
    assert 0 < len(page.find_visible(".comment .message-body")) < comment_count

    leader = page.find_visible(".leaders li")[0]
    leader.find_element("tag name", "a").click()
    assert f"{leader.text.split()[-1]} karma" in page.find_visible(".profile")[0].text


def test_report_and_live_page_escape_user_text(invoke_cli, write_file, page, start_server):
    write_file(f"Cats chase red {MARKUP} balls. Dogs like red {MARKUP} bones.", "voice.txt")
    scenario_path = write_file(f"""
        title: '{MARKUP}'
        about: '{MARKUP}'
        params: {{name: '{MARKUP}'}}
        steps:
          chain: {{estimate: given, states: [$name, b], rows: [[0, 1], [1, 0]]}}
          later: {{solve: distribution, start: b, after: 4}}
          walk: {{sample: paths, start: b, length: 5}}
          voice: {{estimate: ngram, path: voice.txt, order: 1}}
          forum:
            sample: forum
            bots: {{$name: voice, other: voice}}
            prompt: $name
            posts: 1
            comments: 2
            max_copy: null
    """)
    assert invoke_cli("run", scenario_path, "--report", "site").exit_code == 0
    for url_or_path in (Path("site/index.html"), start_server(scenario_path)):
        page.navigate_to(url_or_path)
        for selector in ("h1", ".leaders", ".front h3", "[data-step=chain] table", ".legend"):
            assert page.wait_for_text(MARKUP, selector)
        assert page.find_visible(".diagram .node text")[0].text.startswith(MARKUP[:30])
        page.assert_no_images_or_console_errors()
    page.fill_input("[data-param=name]", "b")
    assert page.wait_for_text('two states are named "b"', "#error")


def test_check_report_lists_old_and_new_values(invoke_cli, write_file, page):
    scenario = "steps: {c: {estimate: given, rows: [[0.5, rest], [1, 0]]}}"
    invoke_cli("update", write_file(scenario))
    scenario_path = write_file(scenario.replace("0.5", "0.75"))
    assert invoke_cli("check", scenario_path, "--report", "site").exit_code == 1
    page.navigate_to(Path("site/index.html"))
    assert "c.transitions.0.0\t0.5\t0.75\t+0.25, +50%" in page.get_text(".bad table")


def test_live_page_reruns_on_edit_and_on_file_change(write_file, page, start_server):
    scenario_path = write_file(list_bundled_scenarios()["water-source"].read_text())
    page.navigate_to(start_server(scenario_path))
    assert page.wait_for_text("0.333333", "[data-step=long_run]")
    page.fill_input("[data-param=relapse]", "0.3")
    assert page.wait_for_text("0.272727", "[data-step=long_run]")
    assert page.wait_for_text("steps\n7", "[data-step=settling]")
    page.fill_input("[data-key=toxic]", "3/11")
    assert page.wait_for_text("steps\n0", "[data-step=from_today]")
    page.fill_input("[data-param=relapse]", "7")
    assert page.wait_for_text("expected at most 1", "#error")

    write_file(scenario_path.read_text().replace("relapse: 0.4", "relapse: 0.8"))
    assert page.wait_for_text("0.5", "[data-step=long_run]")
    write_file("steps: {x: {solve: nothing}}")
    assert page.wait_for_text("s.yaml:1:20", "#error")


def test_live_forum_generates_replies_to_edited_prompt(page, start_server):
    page.navigate_to(start_server("word-bots"))
    page.fill_input("[data-param=prompt]", "Where do odd socks go?")
    assert page.wait_for_text("Where do odd socks go?", ".front .pinned")
    page.find_visible(".front .pinned h3 a")[0].click()
    assert any("socks" in comment.text for comment in page.find_visible(".comment .message-body"))


def test_server_rejects_cross_origin_requests_and_unlisted_files(write_file, start_server):
    write_file("a b a", "open.txt")
    write_file("secret secret", "secret.txt")
    scenario_path = write_file("""
        params: {file: "open.txt"}
        steps:
          data: {read: sequences, path: $file}
          chain: {estimate: mle}
    """)
    url = urlsplit(start_server(scenario_path))
    assert url.hostname == "127.0.0.1"

    def post_params(params, **headers):
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("POST", f"/run?{url.query}", json.dumps(params), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    assert post_params({}, Origin=f"http://{url.netloc}")[0] == 200
    assert post_params({}, Host="other.test")[0] == 403
    assert post_params({}, Origin="http://other.test")[0] == 403
    assert post_params([])[0] == 400
    for path in ("secret.txt", str(Path("secret.txt").resolve())):
        _, body = post_params({"file": path})
        document = json.loads(body)
        assert "cannot select another file" in document["error"]
        assert "steps" not in document
