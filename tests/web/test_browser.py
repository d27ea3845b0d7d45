"""The page, end to end, in headless Chromium. The tests share a browser and a server."""

import json
import shutil
from pathlib import Path

import pytest
from flask import Flask
from helpers import CORPUS

from spacy_sknn.core.results import Suspect
from spacy_sknn.server.sockets import HOST, listen, serving
from spacy_sknn.web.app import create_app
from spacy_sknn.web.background import Audit

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 120_000  # ms; the first run compiles the kernels.
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")

# The page's clock moves only when a test says so, so that no test depends on the machine's speed.
CLOCK = "window.clock = 0; performance.now = () => window.clock;"
BOX_OF = """(text) => {
  const words = [...document.querySelectorAll("#sentence .word")];
  const node = words.find((word) => word.textContent.includes(text));
  const range = new Range();
  range.setStart(node.firstChild, node.textContent.indexOf(text));
  range.setEnd(node.firstChild, node.textContent.indexOf(text) + text.length);
  return range.getBoundingClientRect().toJSON();
}"""


class Tab:
    def __init__(self, page):
        self.page = page

    def __call__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        """Waits for any request that holds the page, and then takes a second to look at it."""
        self.page.wait_for_selector("#editor[aria-busy=false]", state="attached")
        self.page.evaluate("window.clock += 1000")

    def open(self, address):
        self.page.goto(address)
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, locator):
        (self(locator) if isinstance(locator, str) else locator).click()
        self.settle()

    def word(self, text):
        return self("#sentence").get_by_text(text, exact=True)

    def drag(self, first, last):
        """From the start of some letters of a word to the end of others, or to an element."""
        start = self.page.evaluate(BOX_OF, first)
        end = self.page.evaluate(BOX_OF, last) if isinstance(last, str) else last.bounding_box()
        self.page.mouse.move(start["x"] + 2, start["y"] + start["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(end["x"] + end["width"] - 2, end["y"] + end["height"] / 2, steps=3)
        self.page.mouse.up()

    @property
    def marks(self):
        return self("#sentence .mark").all_text_contents()

    @property
    def selected(self):
        return self("#sentence .selected").all_text_contents()

    @property
    def text(self):
        return " ".join(self("#sentence .word").all_text_contents())

    def find(self, query):
        self.press("/")
        self("#query").fill(query)
        expect(self("#rows .hit").first).to_have_text(query.split()[0], ignore_case=True)
        self.press("Enter", "Enter")
        expect(self("#sentence")).to_be_focused()


@pytest.fixture(scope="module")
def shared():
    """A browser with a tab, and a server whose app can be exchanged."""
    expect.set_options(timeout=PATIENCE)
    switch = Flask(__name__)
    switch.config["MAX_CONTENT_LENGTH"] = 1_000_000
    with playwright.sync_playwright() as driver, listen(0) as listener, serving(switch, listener):
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        context = browser.new_context()
        context.set_default_timeout(PATIENCE)
        context.add_init_script(CLOCK)
        yield Tab(context.new_page()), switch, listener.getsockname()[1]


@pytest.fixture
def visit(shared, annotate):
    """Opens the tab on a new run. The page must raise no error, and ask no other host for anything."""
    tab, switch, port = shared
    context = tab.page.context
    origin = f"http://{HOST}:{port}/"
    errors = []
    requests = []
    listeners = {"weberror": lambda e: errors.append(e.error), "request": lambda r: requests.append(r.url)}
    for event, listener in listeners.items():
        context.on(event, listener)

    def start(*options, text=None, **names):
        tab.page.goto("about:blank")
        if text is not None:
            Path("texts.txt").write_text(text, encoding="utf-8")
        start.server = annotate(*options, **names)
        switch.wsgi_app = create_app(start.server.background, "token", port)
        tab.open(f"{origin}token/")
        return tab

    def another():
        other = Tab(context.new_page())
        other.open(f"{origin}token/")
        return other

    start.another = another
    yield start
    for page in context.pages[1:]:
        page.close()
    tab.page.unroute_all()
    tab.page.goto("about:blank")
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
    assert errors == []
    assert [url for url in requests if not url.startswith((origin, "blob:"))] == []


def accepted(visit):
    return visit.server.get("state")["accepted"]


# The user's documents


def test_by_keyboard_from_nothing_to_an_export(visit):
    tab = visit(text="😀 She takes folic acid daily.\n")
    expect(tab("#why")).to_contain_text("knows nothing yet")
    tab.press(*["ArrowRight"] * 4, "Shift+ArrowRight", "l")
    tab.page.keyboard.type("DRUG")
    tab.press("Enter")
    assert tab.marks == ["folic acidDRUG"]
    tab.press("Delete")
    assert tab.marks == []
    tab.press("u")
    tab.reload()
    assert tab.marks == ["folic acidDRUG"]
    tab.press("s")
    expect(tab("#finished")).to_contain_text("cannot tag until")
    tab.press("u", *["ArrowLeft"] * 3, "1", "Shift+ArrowLeft", "1", "Enter")
    expect(tab("#finished")).to_contain_text("labelled 1 sentence.")
    with tab.page.expect_download() as download:
        tab.press("e", "Enter")
    line = json.loads(Path(download.value.path()).read_text())
    assert (line["id"], line["spans"]) == (
        "texts.txt",
        [{"start": 12, "end": 22, "label": "DRUG", "text": "folic acid"}],
    )


def test_selecting_inside_a_token(visit):
    tab = visit("--labels", "DRUG", text="aspirin(75mg) or <b>codeine</b> or Zinkhaltig\n")
    tab.press("ArrowRight", "c", *["Shift+ArrowLeft"] * 3, "1", "c")
    tab.drag("dei", "dei")
    tab.click(tab("#menu").get_by_text("DRUG"))
    tab.click("#by-character")
    tab.drag("Zink", "Zink")
    tab.press("1", "Enter")
    assert visit.server.answers() == [[("aspirin", "DRUG"), ("codeine", "DRUG"), ("Zink", "DRUG")]]


def test_joining_sentences_keeps_the_edits_and_can_be_undone(visit):
    tab = visit("--labels", "GERM", text="We saw it. It grew Staph. Aureus on agar. That was all.\n")
    tab.find("agar")
    tab.word("agar").click()
    tab.press("1", "Shift+J")
    assert (tab.text, tab.marks) == ("It grew Staph . Aureus on agar .", ["agarGERM"])
    tab.click("#join-after")
    assert tab.text.endswith("was all .")
    tab.press("u")
    tab.reload()
    tab.drag("Staph", "Aureus")
    tab.press("1", "Enter")
    assert visit.server.answers() == [[("Staph. Aureus", "GERM"), ("agar", "GERM")]]
    expect(tab("#n-left")).to_have_text("2")


def test_a_whole_record_has_its_line_breaks_and_the_selection_stays_in_sight(visit):
    tab = visit("--labels", "A", "--whole-records", text="".join(f"Field{i}: value\n" for i in range(40)))
    assert tab.word("Field0").bounding_box()["x"] == tab.word("Field1").bounding_box()["x"]
    tab.press("ArrowLeft", *["ArrowLeft"] * 2)
    word = tab("#sentence .selected").bounding_box()
    assert 0 < word["y"] < tab(".actions").bounding_box()["y"] - word["height"]


# No accident, no loss


def test_no_sentence_is_accepted_unseen(visit):
    tab = visit("--labels", "A")
    tab.page.keyboard.press("Enter")
    expect(tab("#n-accepted")).to_have_text("1")
    tab.page.wait_for_selector("#editor[aria-busy=false]")
    tab.press("Enter")
    assert accepted(visit) == 1
    tab.click("#accept")
    tab("#accept").dispatch_event("click", {"detail": 2})
    tab.settle()
    assert accepted(visit) == 2
    tab.press("Tab", "Enter")
    assert accepted(visit) == 3


def test_keys_do_nothing_while_a_request_is_pending(visit):
    tab = visit("--labels", "A", text="One two three.\n")
    held = []
    tab.page.route("**/api/labels", lambda route: held.append(route))
    tab.press("ArrowRight", "l")
    with tab.page.expect_request("**/api/labels"):
        tab.page.keyboard.type("B\n")
    for key in "ArrowRight", "1", "Enter", "s":
        tab.page.keyboard.press(key)
    held[0].continue_()
    tab.settle()
    assert tab.marks == ["OneB"] and visit.server.answers() == []


def test_an_answer_that_did_not_arrive_is_sent_in_the_next_run(visit):
    tab = visit("--labels", "A", text="One two.\n")
    tab.page.route("**/api/*", lambda route: route.abort())
    tab.press("ArrowRight", "1", "Enter")
    expect(tab("#gone")).to_contain_text("The server has stopped.")
    expect(tab("#gone")).to_contain_text("This browser keeps it")
    tab.page.goto("about:blank")
    tab.page.unroute_all()
    assert visit.server.answers() == []
    visit()
    assert visit.server.answers() == [[("One", "A")]]


def test_undo_keeps_corrections_and_redo_gives_them_again(visit):
    tab = visit("--labels", "A,B")
    shown = []
    for key in "12":
        tab.press("ArrowRight", key)
        shown.append(tab.marks)
        tab.press("Enter")
    answers = visit.server.answers()
    tab.press("u", "u")
    assert (tab.marks, accepted(visit)) == (shown[0], 0)
    tab.press("Control+Shift+z")
    assert (tab.marks, accepted(visit)) == (shown[1], 1)
    tab.press("Control+z", "Enter", "Enter")
    assert visit.server.answers() == answers


def test_a_second_tab_is_told_and_undoes_only_its_own(visit):
    first = visit("--labels", "A,B", text="One two.\n")
    second = visit.another()
    first.press("ArrowRight", "1", "Enter")
    second.press("u")
    expect(second("#toast")).to_contain_text("nothing to undo")
    second.press("ArrowRight", "2", "Enter")
    expect(second("#toast")).to_contain_text("Another tab")
    assert second.marks == ["OneA"]
    second.press("u", "Enter")
    first.press("u")
    expect(first("#toast")).to_contain_text("its answer stays")
    assert visit.server.answers() == [[("One", "B")]]


def test_edits_belong_to_one_project_and_freeze_no_suggestion(visit):
    tab = visit("--labels", "DRUG,VERB")
    tab.find("stop")
    tab.press("ArrowRight", "2")
    visit.server.accept("Nurses gave Imre warfarin overnight.", ("warfarin", "DRUG"))
    tab.reload()
    assert {"StopVERB", "warfarinDRUG"} <= set(tab.marks)
    visit("--labels", "DRUG,VERB", output="other").find("stop")
    assert tab.marks == []


def test_an_extended_bases_entities_are_drawn_and_stay(visit, base):
    tab = visit("--base", base, "--extend", "--labels", "DRUG", text="Imre took warfarin.\n")
    expect(tab("#why")).to_contain_text("base pipeline")
    tab.word("warfarin").click()
    tab.press("1", "Enter", "h", "Enter", "Enter")
    assert tab.marks == ["ImreNAME", "warfarinDRUG"]


def test_a_typed_label_is_not_taken_for_one_that_contains_it(visit):
    tab = visit("--labels", "DOSAGE", text="Ten years.\n")
    for typed in "AGE", "dos":
        tab.press("ArrowRight", "l")
        tab.page.keyboard.type(typed)
        tab.press("Enter")
    assert tab.marks == ["TenAGE", "yearsDOSAGE"]


def test_a_mistyped_label_is_renamed_or_removed(visit):
    tab = visit("--labels", "DRGU,OOPS", text="Stop warfarin now.\n")
    tab.press("ArrowRight", "2", "ArrowRight", "1")
    tab.click(tab("#tabs").get_by_text("Labels"))
    tab.click(tab("#label-rows").get_by_text("Rename").first)
    tab("#question input").fill("DRUG")
    tab.press("Enter")
    expect(tab("#label-rows .badge")).to_have_text(["DRUG", "OOPS"])
    tab.click(tab("#label-rows").get_by_text("Remove").last)
    tab.press("Enter")
    expect(tab("#label-rows .badge")).to_have_text(["DRUG"])
    tab.click(tab("#tabs").get_by_text("Annotate"))
    assert tab.marks == ["warfarinDRUG"]
    assert visit("--labels", "DRGU,OOPS").marks == ["warfarinDRUG"]
    assert visit.server.get("state")["labels"] == ["DRUG"]


def test_a_wrong_term_is_changed_or_removed(visit):
    tab = visit("--terms", CORPUS / "drugs.csv", "--labels", "DRUG,VERB", text="Stop the warfarin now.\n")
    tab.click(tab("#why").get_by_text("Remove"))
    tab.press("Enter")
    expect(tab("#sentence .mark")).to_have_count(0)
    tab.click(tab("#tabs").get_by_text("Labels"))
    expect(tab("#rows .row")).to_have_count(11)
    tab.click(tab("#rows").get_by_text("Change").first)
    tab("#question select").select_option("VERB")
    tab("#question input").fill("stop")
    tab.press("Enter")
    expect(tab("#rows .row").last).to_contain_text("stopVERB")
    tab.press("Escape")
    assert tab.marks == ["StopVERB"]


# Saying what is true


def test_why_and_the_changes_lead_to_their_sentences(visit):
    lines = ["She takes folic acid daily.", *(f"Give folic acid on day {day}." for day in range(6))]
    tab = visit("--labels", "DRUG,NAME", text="\n".join(lines))
    tab.find("takes")
    tab.drag("folic", "acid")
    tab.click(tab("#menu").get_by_text("DRUG"))
    tab.click("#accept")
    expect(tab("#rows .pill")).to_have_text("Labelled")
    expect(tab("#curve")).to_contain_text("Your labels that were suggested0 of 1")
    tab.click(tab("#tabs").get_by_text("Annotate"))
    tab.click("#changes .more")
    expect(tab("#changes .row")).to_have_count(6)
    with tab.page.expect_request("**/api/effects/*"):
        visit.server.keeper.refit()
    tab.click(tab("#changes .row").filter(has_text="day 3"))
    tab.word("acid").click()
    expect(tab("#why .known")).to_have_text("Your answersDRUG × 1")
    tab.click(tab("#why button").first)
    assert (tab.text, tab.selected) == ("She takes folic acid daily .", ["folic", "acid"])
    tab.press("2", "Enter")
    assert "day 3" in tab.text and visit.server.answers() == [[("folic acid", "NAME")]]


def test_working_through_the_audit(visit):
    lines = [f"They took aspirin on day {day}." for day in "abcdef"]
    tab = visit("--labels", "DRUG", text="\n".join(lines))
    for line in lines:
        visit.server.accept(line, *[("aspirin", "DRUG")] * (line != lines[3]))
    tab.press("a")
    tab.click("#run-audit")
    tab.click(tab("#rows .row").filter(has_text="day d").filter(has=tab(".change .coloured")).first)
    expect(tab("#dispute")).to_contain_text("aspirin DRUG")
    tab.press("p", "Enter")
    expect(tab("#list-note")).not_to_be_empty()
    expect(tab("#rows .row").filter(has_text="day d")).to_have_count(0)
    assert visit.server.marks(lines[3]) == [("aspirin", "DRUG")]


def test_the_audit_lists_every_suspect_until_it_is_confirmed(visit):
    words = [f"w{i}" for i in range(52)]
    audit = Audit("done", [Suspect(0, i, i + 1, "O", "A", 1, words, i, i + 1) for i in range(52)])
    tab = visit("--labels", "A", text=" ".join(words))
    tab.press("Enter")
    visit.server.background.audit = audit
    tab.press("a")
    tab.click("#more")
    expect(tab("#rows .row")).to_have_count(52)
    tab.click(tab("#rows .row").last)
    tab.press("Enter")
    expect(tab("#list-note")).to_contain_text("51 labels")
    visit()
    visit.server.background.audit = audit
    assert visit.server.get("audit")["total"] == 51


def test_search_finds_parts_of_words_and_back_and_reload_keep_the_view(visit):
    tab = visit("--labels", "A", text="Take co-amoxiclav.\nCrohn’s is rare.\n我的iPhone坏了\n")
    tab.press("/")
    for query, hits in ("AMOX", ["amox"]), ("crohn's", ["Crohn", "’s"]), ("iphone", ["iPhone"]):
        tab("#query").fill(query)
        expect(tab("#rows .hit")).to_have_text(hits)
    tab.reload()
    expect(tab("#query")).to_have_value("iphone")
    tab.click("#rows .row")
    tab.reload()
    assert "iPhone" in tab.text
    tab.page.go_back()
    expect(tab("#rows .row")).to_be_focused()
    tab.page.go_back()
    expect(tab("#editor")).to_be_visible()


# Editing


def test_changing_a_spans_type_and_edges(visit):
    tab = visit("--labels", "A,B", text="We like slow folic acid now.\n")
    tab.drag("folic", "acid")
    tab.press("1")
    tab.word("acid").click()
    tab.click(tab("#menu").get_by_text("B", exact=True))
    assert tab.marks == ["folic acidB"]
    tab.drag("like", tab("#sentence .name"))
    tab.press("1")
    assert tab.marks == ["like slow folic acidA"]
    tab.press("Control+Shift+ArrowRight", "Control+Shift+ArrowRight", "Control+Shift+ArrowLeft", "1")
    assert tab.marks == ["slow folic acidA"]


def test_tags_right_to_left_and_markup_as_text(visit):
    label = "<img src=x>"
    tab = visit(
        "--target", "tagger", "--lang", "he", "--labels", label, text="שלום New York Times <b>hi</b>\n"
    )
    expect(tab("#sentence")).to_have_attribute("dir", "rtl")
    tab.press("ArrowLeft", "1", "1", "1", "u")
    expect(tab("#sentence .coloured")).to_have_text([f"שלום{label}", f"New{label}"])
    assert tab.selected == ["York"]
    places = [tab.word(word).bounding_box()["x"] for word in ("New", "York", "Times", "שלום")]
    assert places == sorted(places)
    expect(tab("main img, #sentence b")).to_have_count(0)


def test_inner_spans_are_shown_and_kept_unless_unticked(visit, sknn):
    text = "She joined Bank of Alden in Brill."
    spans = [[11, 33, "ORG"], [19, 24, "LOC"], [28, 33, "LOC"]]
    Path("a.jsonl").write_text(json.dumps({"text": text, "label": spans}))
    sknn("train", "a.jsonl", "--target", "spans", "--set", "epochs=30", "--output", "model")
    tab = visit("--target", "spans", text=text.replace("She", "He"))
    assert tab("#inner label").all_text_contents() == ["AldenLOC", "BrillLOC"] and len(tab.marks) == 1
    tab.click(tab("#inner input").last)
    tab.press("Enter")
    card = visit.server.card(text.replace("She", "He"))
    assert (card["status"], card["marks"], card["inner"]) == (
        "accepted",
        [[10, 32, "ORG"]],
        [[18, 23, "LOC"]],
    )
