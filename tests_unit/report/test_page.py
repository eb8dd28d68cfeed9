"""The page in a real browser, on SYNTHETIC stores. The tests share one browser, and each report is built once."""

import json
import re
import shlex
import shutil
from functools import cache
from xml.etree import ElementTree

import planted
import pytest
from playwright.sync_api import expect, sync_playwright
from running import Suite
from simulation.arrays import Simulated
from simulation.claims import CLAIMS, MODELS, cases
from simulation.panel import PANEL
from simulation.variants import VARIANTS
from simulation.writing import write, write_panel

from listcount import Model
from listcount.experiments.experiment import Study
from listcount.report.grids import MARKS

HOSTILE = '</script><img src="https://example.invalid/x" onerror="console.error(1)"><script>console.error(2)</script>'
OWN_CLAIMS = '''
import listcount
from listcount.analysis.behaviour import accuracy

@listcount.claim(over=["qwen_14b"])
def test_mine(generations, expect):
    """It is right more often than not."""
    expect(share_right=accuracy(generations))

@listcount.claim(over=["qwen_14b"])
def test_broken(generations, expect):
    expect(share=1 / 0)
'''
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def tabs():
    """Opens a report from disk, once. It must log no error and fetch nothing."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium).new_context(offline=True, viewport=DESKTOP)
        browser.on("console", lambda message: message.type == "error" and faults.append(message.text))
        browser.on("weberror", lambda thrown: faults.append(thrown.error))
        browser.on(
            "request", lambda sent: sent.url.partition("?")[0].endswith("/report.html") or faults.append(sent.url[:99])
        )

        @cache
        def tab(folder):
            page = browser.new_page()
            page.goto((folder / "report.html").as_uri())
            return page

        yield tab, faults


@pytest.fixture
def browse(tabs):
    """A report's tab, as it was when it opened, at some address."""
    tab, faults = tabs

    def browse(outcome, address="#top"):
        page = tab(outcome.out)
        page.set_viewport_size(DESKTOP)
        page.emulate_media(media="screen", color_scheme="light")
        page.locator("#filter").evaluate("form => { form.reset(); form.dispatchEvent(new Event('input')) }")
        page.evaluate("address => location.hash = address", address)
        expect(page.locator("dialog[open]")).to_have_count(int(address != "#top"))
        return page

    faults.clear()
    yield browse
    assert faults == []


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """The paper's checkpoints, with every kind of verdict, and with its finding on the fix made false."""
    suite, traits = Suite(tmp_path_factory.mktemp("panel")), dict(PANEL)
    for claim in ("late_overwrite", "audit_probe_beats_untrained", "reverse_half_gemma_below_qwen"):
        traits |= VARIANTS[claim][0].panel()
    judged = [case for claim in CLAIMS for case in cases(claim) if "olmo_32b_sft" not in case.models]
    write_panel(suite.evidence, 20, traits, judged)
    (own := suite.folder / "test_mine.py").write_text(OWN_CLAIMS)
    (bounds := suite.folder / "mine.yaml").write_text(
        "mine: {share_right: {above: 0.5, negligible: 0}}\nbroken: {share: {within: 1}}"
    )
    suite.environment["GITHUB_STEP_SUMMARY"] = str(job := suite.folder / "job.md")
    job.write_text("An earlier step.\n")
    return suite("--no-compute", "--verbosity=0", f"--claims={own}", f"--thresholds={bounds}", claims=["claims/"])


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    """A run that names no model, on a stand-in for the small one that it then takes."""
    suite = Suite(tmp_path_factory.mktemp("default"))
    experiments = {name for claim in CLAIMS for case in cases(claim) for name in case.experiments}
    write(suite.evidence, MODELS["smollm2_360m"], Simulated("small", PANEL["llama_70b"], 4, 0, layers=12), experiments)
    return suite("--no-compute", "--verbosity=0", claims=["claims/"])


def on_first_screen(found):
    box = found.bounding_box()
    return box["y"] + box["height"] < DESKTOP["height"]


def terminal_summary(outcome):
    return outcome.output.partition("= verdicts =")[2].splitlines()[1:-2]


def test_the_findings_lead_the_page_the_summary_and_the_terminal(panel, browse):
    page, summary = browse(panel), (panel.out / "summary.md").read_text(encoding="utf-8")
    assert {*panel.verdicts.values()} == {*MARKS}
    assert "1 does not replicate" in page.locator("#headline").inner_text()
    assert on_first_screen(page.locator("#findings"))
    assert page.locator("#finding--lever .status").inner_text() == "Does not replicate"
    assert "fails an audit" in page.locator("#finding--probe .status").inner_text()
    assert "llama_8b" in page.locator("#finding--modes summary").inner_text()
    for form in (page.locator("#findings").inner_text(), summary, " ".join(" ".join(terminal_summary(panel)).split())):
        assert "Its leading claim is contradicted" in form
        assert "“The probe does better than on an untrained network” on llama_70b" in form
    assert len(terminal_summary(panel)) < 30
    for words in ("SYNTHETIC", "ZeroDivisionError", "Also contradicted: “The right digit leads"):
        assert words in "".join(terminal_summary(panel))
    assert "| late_overwrite |  | ✗ |" in summary
    assert "SYNTHETIC" in summary
    assert (panel.out.parent / "job.md").read_text(encoding="utf-8") == f"An earlier step.\n{summary}"

    assert (panel.out / "report.html").stat().st_size < 5e6
    files = {file.name for file in (panel.out / "figures").iterdir() if ElementTree.parse(file)}
    assert {"accuracy-qwen_32b.svg", "answers-olmo_32b.svg", "forest-error_modes.svg", "lens-qwen_32b.svg"} <= files
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == len(files)
    addresses = page.evaluate("[...document.querySelectorAll('#listcount a')].map(link => link.getAttribute('href'))")
    ids = page.evaluate("[...document.querySelectorAll('#listcount [id]')].map(part => part.id)")
    assert len(ids) == len({*ids})
    assert {address[1:].split("/")[0] for address in addresses} <= {*ids}


def test_a_users_model_leads_with_its_profile(default, browse):
    page, lattice = browse(default), default.results["run"]["models"]["smollm2_360m"]
    headline = f"smollm2_360m counts {lattice['accuracy']:.0%} of 260 lists"
    assert page.locator("#listcount h2").first.inner_text().startswith(headline)
    assert on_first_screen(page.locator("#findings"))
    summary, printed = (default.out / "summary.md").read_text(encoding="utf-8"), terminal_summary(default)
    assert len(printed) <= 25
    for form in (page.locator("#listcount").inner_text(), summary, " ".join(" ".join(printed).split())):
        for words in (headline, "Under-counting", "as the paper describes", "6 need --size=20", "does not say whether"):
            assert words in form

    page.locator("#grid [href='#probe_recovers_count--smollm2_360m']").click()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("dialog[open] .copy").click()
    expect(page.locator("dialog[open] .copy")).to_have_text("Copied")
    copied = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert {"--models=smollm2_360m", "--size=20", "test_probe_recovers_count["} <= {*copied}
    assert "--no-compute" not in copied
    assert "--models=qwen_32b --size=20" in page.locator("#parity_drop--qwen_32b .command").text_content()
    assert "--corpora" in page.locator("#corpus_frequency_fades--smollm2_360m .command").text_content()


def test_a_link_names_its_claim_and_model_and_leads_to_what_decided_it(panel, browse):
    page = browse(panel, "#reverse_half_gemma_below_qwen--panel")
    page.reload()  # as if the link came from someone else
    opened = page.locator("dialog[open]")
    assert opened.locator("h2").inner_text() == "The fix works far less on Gemma than on Qwen"
    assert "Above 0, Gemma's fix rate is under half of that Qwen's." in opened.inner_text()
    assert "half_less_gemma" not in opened.locator(".outcome").inner_text()
    lead = panel.rows["reverse_half_gemma_below_qwen", "qwen_32b", "qwen_14b", "gemma_27b"]["measures"][0]
    decision, shown = lead["decision"], opened.locator(".measure", has_text="Qwen's lead in fix rate")
    line = shown.locator(".line").first
    assert decision["rule"] in shown.inner_text()
    assert f"{decision['level']:.0%} interval" in line.inner_text()
    for name, side in zip(("qwen_32b", "gemma_27b"), lead["sides"], strict=True):
        assert f"{name} {side['value']:.2f}" in line.inner_text()
    ours, bound = (line.locator(part).bounding_box() for part in (".ours", ".bound"))
    drawn = decision["low"] + (bound["x"] - ours["x"]) / ours["width"] * (decision["high"] - decision["low"])
    assert drawn == pytest.approx(decision["bounds"][0], abs=0.005)

    opened = browse(panel, "#probe_recovers_count--llama_70b").locator("dialog[open]")
    for words in ("paper: 0.92 to 0.98", "n = 520", "untrained network", "Items: ["):
        expect(opened).to_contain_text(words)
    opened.get_by_text("Compare the models").click()
    expect(opened.locator(".measure").first.locator("circle")).to_have_count(7)

    opened = browse(panel, "#mine--qwen_14b").locator("dialog[open]")
    expect(opened.locator("h2")).to_have_text("It is right more often than not")
    assert "Share right: 0." in opened.locator(".outcome").inner_text()


def test_the_grid_by_filter_and_keyboard(panel, browse):
    page = browse(panel)
    shown = page.locator("tr.claim:visible code")
    page.select_option("#filter [name=verdict]", label="contradicted")
    contradicted = {key[0] for key, verdict in panel.verdicts.items() if verdict == "contradicted"}
    assert {*shown.all_inner_texts()} == contradicted
    page.select_option("#filter [name=model]", "gemma_27b")
    assert shown.all_inner_texts() == ["reverse_half_gemma_below_qwen"]
    page.select_option("#filter [name=verdict]", label="any")
    page.fill("#filter [name=words]", "INVENTORY gap")
    assert shown.all_inner_texts() == ["warehouse_keeps_gap"]

    cell, opened = page.locator("#grid a.verdict:visible"), page.locator("dialog[open]")
    cell.focus()
    page.keyboard.press("Enter")
    expect(opened).to_have_id("warehouse_keeps_gap--gemma_27b")
    opened.get_by_text("in an inventory paragraph").press("Enter")
    expect(opened.locator("[role=status]")).to_contain_text("120 replies")
    page.keyboard.press("Escape")
    expect(opened).to_have_count(0)
    expect(cell).to_be_focused()


def test_a_cell_of_the_map_opens_its_replies_and_models_share_a_chart(panel, browse):
    page = browse(panel, "#replies/r1_distill/default")
    opened = page.locator("dialog[open]")
    opened.locator("[name=condition]").select_option("rare_words")
    opened.locator("[href='#replies/r1_distill/default/rare_words/11/12']").click()
    wanted = {"model": "r1_distill", "condition": "rare_words", "length": 11, "answer": 12}
    lines = (panel.out / "answers.jsonl").read_text().splitlines()
    its = (json.loads(line) for line in lines if "r1_distill" in line)
    prompts = [line["prompt"] for line in its if wanted.items() <= line.items()]
    expect(opened.locator(".replies p")).to_have_text(prompts)
    assert opened.locator(".map [aria-current=true]").inner_text() == str(len(prompts))

    browse(panel, "#compare/default/all/qwen_32b")
    opened.get_by_label("olmo_32b (n = 100)").check()
    expect(opened.locator(".chart .series")).to_have_count(2)
    assert opened.locator(".chart .series path").count() == 26, "an interval for each model and length"
    assert "number of items" in opened.locator(".chart").text_content()


@pytest.mark.parametrize("report", ["default", "panel"])
def test_on_a_phone_in_the_dark_and_in_print(report, browse, request):
    outcome = request.getfixturevalue(report)
    page = browse(outcome)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for address in (f"#parity_drop--{'qwen_32b' if report == 'panel' else 'smollm2_360m'}", "#replies", "#compare"):
        page.evaluate("address => location.hash = address", address)
        expect(page.locator(address)).to_be_visible()
        assert page.locator(address).evaluate("panel => panel.scrollWidth") <= PHONE["width"]
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)

    def brightness(selector, colour):
        found = page.locator(selector).evaluate(f"part => getComputedStyle(part).{colour}")
        return sum(map(int, re.findall(r"\d+", found))) / 3

    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50 < 200 < brightness("#headline", "color")
    page.emulate_media(media="print")
    assert brightness("#headline", "color") < 50
    expect(page.locator(".watermark")).to_be_visible()
    expect(page.locator(".watermark")).to_have_css("position", "fixed")  # which puts it on every sheet
    cut_off = "part => part.scrollHeight > part.clientHeight + 1 && getComputedStyle(part).overflowY != 'visible'"
    assert page.evaluate(f"[...document.querySelectorAll('#listcount *')].filter({cut_off}).length") == 0
    assert not page.locator("#results-table").is_visible()
    assert page.locator("#late_overwrite--qwen_32b").is_visible() == (report == "panel")


def test_names_and_outputs_stay_text(suite, browse):
    name = HOSTILE.replace(",", "")
    model_store = planted.synthetic_store(suite.evidence, Model(name), "synthetic", device=HOSTILE)
    lattice = Study(planted.PROTOCOL, 4).lattice
    model_store.add("answers", [record | {"text": HOSTILE} for record in planted.records(planted.parity, lattice)])
    page = browse(suite("--no-compute", f"--models={name}", "--size=4"))
    assert name in page.locator(".grid thead").inner_text()
    page.locator("#grid a[title^=parity_drop]").click()
    expect(page.locator("dialog[open] pre").first).to_have_text(HOSTILE)
    page.locator("dialog[open]").get_by_text("Accuracy by length").click()
    expect(page.locator("#compare fieldset")).to_contain_text(name)
    page.locator("#compare circle").first.click()
    expect(page.locator("#replies pre").first).to_have_text(HOSTILE)
    page.get_by_text("Show all details").dispatch_event("click")
    assert page.locator("img[onerror]").count() == 0
    assert "<img" not in (suite.out / "summary.md").read_text(encoding="utf-8").replace("\\<", "")
    assert all(ElementTree.parse(file) for file in (suite.out / "figures").iterdir())
