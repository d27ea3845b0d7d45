"""The page, end to end, in headless Chromium."""

import json
import shutil
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 120_000  # ms; the first run compiles the kernels.
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


class Tab:
    def __init__(self, context, address):
        self.page = context.new_page()
        self.page.goto(address)
        self.press()

    def __call__(self, selector):
        return self.page.locator(selector)

    def press(self, *keys):
        """The page ignores an answer while another is on its way."""
        for key in keys:
            self.page.keyboard.press(key)
        expect(self("#editor")).to_have_attribute("aria-busy", "false")

    def word(self, text):
        return self("#sentence").get_by_text(text, exact=True)

    def has_marks(self, *texts):
        expect(self("#sentence .mark")).to_have_text(list(texts))

    def find(self, query):
        self.press("/")
        self("#query").fill(query)
        expect(self("#rows .hit").first).to_have_text(query.split()[0], ignore_case=True)
        self.press("Enter", "Enter")
        expect(self("#sentence")).to_be_focused()


@pytest.fixture
def visit(browser, annotate, serve):
    """Opens a tab on a new server. The page must raise no error, and ask no other host for anything."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE)
    errors = []
    requests = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))

    def start(*options, text=None):
        if text is not None:
            Path("texts.txt").write_text(text, encoding="utf-8")
        start.server = annotate(*options)
        start.address, start.stop = serve(start.server)
        return start.another()

    start.another = lambda: Tab(context, start.address)
    yield start
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith((start.address, "blob:"))] == []


def test_by_keyboard_from_nothing_to_an_export(visit):
    tab = visit(text="She takes folic acid daily.\n")
    expect(tab("#why")).to_contain_text("knows nothing yet")
    tab.press("ArrowRight", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "l")
    tab.page.keyboard.type("DRUG\n")
    tab.has_marks("folic acidDRUG")
    tab.press("Delete")
    tab.has_marks()
    tab.press("u")
    tab.page.reload()
    tab.has_marks("folic acidDRUG")
    tab.press()
    tab.press("s")
    expect(tab("#finished")).to_contain_text("What you skipped")
    tab.press("u")
    tab.press("ArrowLeft", "ArrowLeft", "ArrowLeft", "1", "Shift+ArrowLeft", "1", "Enter")
    expect(tab("#finished")).to_contain_text("labelled 1 sentence.")
    with tab.page.expect_download() as download:
        tab.press("e", "Enter")
    [span] = json.loads(Path(download.value.path()).read_text())["spans"]
    assert (span["text"], span["label"]) == ("folic acid", "DRUG")


def test_by_mouse_an_answer_reaches_other_sentences_and_can_be_changed(visit):
    tab = visit("--labels", "DRUG,NAME")
    tab.find("takes")
    tab.word("folic").drag_to(tab.word("acid"))
    tab("#menu").get_by_text("DRUG").click()
    tab("#accept").click()
    expect(tab("#rows .pill")).to_have_text("Labelled")
    tab("#tabs").get_by_text("Annotate").click()
    tab(
        "#changes .row",
    ).filter(has_text="Folic acid").click()
    expect(tab("#sentence .mark").first).to_have_text("Folic acidDRUG")
    tab.word("acid").click()
    expect(tab("#why")).to_contain_text("Your answers")
    tab("#tabs").get_by_text("Answers").click()
    tab("#rows .row").click()
    tab.word("acid").click()
    tab("#labels").get_by_text("NAME").click()
    tab("#accept").click()
    expect(tab("#rows .mark")).to_have_text(["folic acidNAME"])


def test_a_second_tab_is_told_and_loses_nothing(visit):
    first = visit("--labels", "A,B")
    second = visit.another()
    word = first("#sentence .word").first.text_content()
    first.press("ArrowRight", "1", "Enter")
    second.press("ArrowRight", "2", "Enter")
    expect(second("#toast")).to_contain_text("Another tab")
    second.has_marks(f"{word}A")
    second.press("u")
    second.has_marks(f"{word}B")
    second.press("Enter")
    assert [row["marks"] for row in visit.server.get("answers")["rows"]] == [[[0, 1, "B"]]]


def test_working_through_the_audit(visit):
    lines = [f"They took aspirin on day {day}." for day in "abcdef"]
    tab = visit("--labels", "DRUG", text="\n".join(lines))
    for line in lines:
        visit.server.accept(line, *[[2, 3, "DRUG"]] * (line != lines[3]))
    tab.press("a")
    tab("#run-audit").click()
    tab("#rows .row").filter(has_text="day d").filter(has=tab(".change .coloured")).first.click()
    expect(tab("#dispute")).to_contain_text("aspirin DRUG")
    tab.press("p", "Enter")
    expect(tab("#list-note")).not_to_be_empty()
    expect(tab("#rows .row").filter(has_text="day d")).to_have_count(0)
    assert visit.server.card(lines[3])["marks"] == [[2, 3, "DRUG"]]


def test_tags_right_to_left_and_markup_as_text(visit):
    label = "<img src=x>"
    tab = visit("--target", "tagger", "--lang", "he", "--labels", label, text="שלום עולם יפה <b>hi</b>\n")
    expect(tab("#sentence")).to_have_attribute("dir", "rtl")
    tab.press("ArrowLeft", "1", "1")
    expect(tab("#sentence .coloured")).to_have_text([f"שלום{label}", f"עולם{label}"])
    assert tab.word("שלום").bounding_box()["x"] > tab.word("עולם").bounding_box()["x"]
    expect(tab("main img, #sentence b")).to_have_count(0)


def test_it_says_when_the_server_is_gone(visit):
    tab = visit("--labels", "A")
    visit.stop()
    tab.press("Enter")
    expect(tab("#gone")).to_contain_text("The server has stopped.")
