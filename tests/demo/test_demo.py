import json
import re
import shutil
import socket
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Thread
from unittest.mock import patch

import httpx
import pytest
from oracles import Definitions
from playwright.sync_api import expect, sync_playwright
from support import ROOT, TEXTS

import hf_pcmorl
from hf_pcmorl.cli.demo import demo
from hf_pcmorl.demo import answers, server
from hf_pcmorl.demo.markup import marked
from hf_pcmorl.ngrams.words import words

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.ShortGroupWarning")
client = httpx.Client(trust_env=False, timeout=120)
QUESTION = "What is the best way to learn to play the piano?"
MARKUP = "<img src=x onerror=alert(1)> &amp; ${1+1} {{value}} **bold**"


@contextmanager
def running_demo(*models):
    """The command on a free loopback port. Gives its URL."""
    made, make = [], server.demo_server
    thread = Thread(target=demo, args=[list(map(str, models))], kwargs={"port": 0, "device": "cpu"}, daemon=True)
    with patch.object(server, "demo_server", lambda *given: made.append(make(*given)) or made[0]):
        thread.start()
        while not (made and made[0].started):
            assert thread.is_alive()
            time.sleep(0.02)
    try:
        yield "http://{}:{}".format(*made[0].servers[0].sockets[0].getsockname())
    finally:
        made[0].should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def url(trained, captioner):
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("PCMORL_DEMO_PASSWORD", raising=False)
        with running_demo(trained, captioner) as found:
            yield found


@pytest.fixture
def locked_url(trained, monkeypatch):
    monkeypatch.setenv("PCMORL_DEMO_PASSWORD", "sésame:1")
    with running_demo(trained) as found:
        yield found


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = filter(None, map(shutil.which, ["chromium", "chromium-browser", playwright.chromium.executable_path]))
        if (path := next(found, None)) is None:
            pytest.skip("Chromium is not installed: put chromium on PATH, or run `playwright install chromium`")
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=path)


def ask(url, headers=None, auth=None, **fields):
    return client.post(f"{url}/api/generate", json=fields, headers=headers, auth=auth)


def test_eight_visitors_at_once_get_the_pipelines_groups(url, trained):
    questions = [{"text": TEXTS[at % 3], "r": at / 8, "group_size": 3, "seed": at} for at in range(8)]
    with ThreadPoolExecutor(8) as visitors:
        found = list(visitors.map(lambda fields: ask(url, **fields).json()["outputs"], questions))
    pipe = hf_pcmorl.pipeline(trained, "cpu")
    assert found == [pipe(fields.pop("text"), **fields) for fields in questions]
    assert any(found)


def test_a_caption_group_comes_with_its_self_cider(url, captioner, pictures):
    picture, pipe = pictures / "1.png", hf_pcmorl.pipeline(captioner, "cpu")
    fields = {"model": str(captioner), "picture": b64encode(picture.read_bytes()).decode(), "seed": 0}
    assert ask(url, **fields).json()["outputs"] == pipe(picture, seed=0)
    assert ask(url, **fields, group_size=1).json()["self_cider"] is None

    pipe.model.set_idf([], 0)  # all n-grams then weigh alike, as they do where no document holds any
    outputs, found = answers.Models({str(captioner): pipe}).answer(answers.Question(**fields))
    expected = Definitions([[], []]).self_cider([" ".join(words(text)) for text in outputs])
    assert 0 < found == pytest.approx(100 * expected)


def test_the_manuals_request_works(url):
    body = re.search(r"-d '(.*)'", (ROOT / "docs" / "demo.md").read_text())[1]
    assert set(ask(url, **json.loads(body)).json()) == {"outputs", "self_cider"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": " "}, "give a text"),
        ({"text": "Why?", "r": 2}, "r: .* less than or equal to 1"),
        ({"text": "Why?", "group_size": 21}, "group_size: .* 20"),
        ({"text": "Why? " * 1001}, "text: .* 5000 characters"),
        ({"text": "Why?", "num_beams": 200}, "num_beams: .* not permitted"),
        ({"text": "Why?", "model": "bundled"}, "model must be one of"),
        ({"picture": "AAAA"}, "reads a text, not a picture"),
    ],
)
def test_a_bad_question_is_told_why(url, fields, cause):
    answer = ask(url, **fields)
    assert answer.status_code == 400
    assert re.search(cause, answer.json()["error"])


def test_a_bad_body_is_refused(url, monkeypatch):
    def status(content, kind="application/json"):
        return client.post(f"{url}/api/generate", content=content, headers={"Content-Type": kind}).status_code

    assert [status("{"), status("[]"), status(r'{"text": "\ud800"}'), status(r'{"\ud800": 1}')] == [400] * 4
    assert (status("{}", "text/plain"), status(iter([b"{}"]))) == (415, 411)
    monkeypatch.setattr("hf_pcmorl.demo.guard._MOST_BYTES", 10)
    assert status('{"text": "Why study law?"}') == 413


def test_a_visitor_cannot_name_a_file_or_url(url, captioner, pictures):
    picture = str(pictures / "0.png")
    for name in (picture, f"{url}/favicon.ico"):
        assert ask(url, model=str(captioner), picture=name).status_code == 400
        file = {"path": name, "meta": {"_type": "gradio.FileData"}}
        event = {"fn_index": 1, "data": [str(captioner), file, "", 0.5, 5, 0]}
        assert "no path or URL" in client.post(f"{url}/gradio_api/run/predict", json=event).json()["error"]
        for route in (f"gradio_api/file={name}", f"gradio_api/proxy={name}", f"static/%2e%2e/{name}"):
            assert "has its page at" in client.get(f"{url}/{route}").json()["error"]
    assert client.post(f"{url}/gradio_api/upload", files={"files": b"x"}).status_code == 404
    assert ask(url, text=picture).status_code == 200  # as for a file that does not exist


def test_postscript_is_no_picture(url, captioner):
    program = b64encode(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\nshowpage\n").decode()
    assert "no known picture format" in ask(url, model=str(captioner), picture=program).json()["error"]


def test_other_origins_and_host_names_are_refused(url):
    others = [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Host": "a.test", "Origin": "http://a.test"}]
    assert [ask(url, headers, text="Why?").status_code for headers in [{"Origin": url}, *others]] == [200, *[403] * 3]
    assert "frame-ancestors 'none'" in client.get(url).headers["Content-Security-Policy"]


def test_a_password_guards_everything(locked_url):
    for auth, status in ((None, 401), (("anyone", "sésame"), 401), (("anyone", "sésame:1"), 200)):
        assert client.get(locked_url, auth=auth).status_code == status
        assert ask(locked_url, {"Host": "a.test"}, auth, text="Why?").status_code == status


def test_the_command_refuses_an_open_host_and_a_port_in_use(pcmorl, capsys, monkeypatch):
    monkeypatch.setenv("PCMORL_DEMO_PASSWORD", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for host, cause in (("0.0.0.0", "set a password in PCMORL_DEMO_PASSWORD"), ("127.0.0.1", "cannot listen")):
            with pytest.raises(SystemExit):
                pcmorl("demo", "--host", host, "--port", taken.getsockname()[1])
            assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("How can I cook?", "how do I cook!", "how <mark>do</mark> I cook!"),
        ("At six, the shop shuts.", "The shop shuts at six.", "The shop shuts <mark>at six</mark>."),
        ("a <b> c", "a <i> é & c", "a &lt;<mark>i&gt; é</mark> &amp; c"),
    ],
)
def test_new_and_moved_words_are_marked(source, text, expected):
    assert marked(text, source) == expected


def test_the_page_in_a_browser(browser, url, captioner, pictures, tmp_path):
    page, requested, faults = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("response", lambda response: response.ok or faults.append(response.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(url)
    generate, texts = page.get_by_role("button", name="Generate").click, page.locator("#result li")

    generate()
    expect(page.get_by_role("alert")).to_have_text("give a text")
    page.get_by_role("textbox").fill(QUESTION)
    page.get_by_label("range slider for r").fill("0.9")
    page.get_by_label("range slider for Group size").fill("3")
    generate()
    expected = ask(url, text=QUESTION, r=0.9, group_size=3, seed=0).json()
    expect(texts).to_have_text(expected["outputs"])
    expect(page.locator("#result strong")).to_have_text(f"{expected['self_cider']:.1f}")
    expect(page.locator("#result mark").first).to_be_visible()
    page.screenshot(path=tmp_path / "paraphrases.png")

    with patch.object(answers.Models, "answer", return_value=answers.Answer([MARKUP], None)):
        generate()
        expect(texts).to_have_text([MARKUP])
    with patch.object(answers.Models, "answer", side_effect=hf_pcmorl.InputError(MARKUP)):
        generate()
        expect(page.get_by_role("alert")).to_have_text(MARKUP)

    page.get_by_label("Model").click()
    page.get_by_role("option", name=str(captioner)).click()
    page.get_by_label("Picture").set_input_files(pictures / "2.png")
    expect(page.locator(".picker img")).to_be_visible()
    generate()
    expect(texts).to_have_text(hf_pcmorl.pipeline(captioner, "cpu")(pictures / "2.png", r=0.9, group_size=3, seed=0))
    page.screenshot(path=tmp_path / "captions.png")
    assert [one for one in requested if not one.startswith((url, "data:", "blob:"))] == faults == []
