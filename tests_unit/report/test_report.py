"""The report's files, in a real browser where that matters, on SYNTHETIC stores."""

import json
import shutil
from xml.etree import ElementTree

import planted
import pytest
from playwright.sync_api import sync_playwright
from simulation.panel import PANEL
from simulation.variants import VARIANTS
from simulation.writing import write_panel

from listcount import Model
from listcount.experiments.experiment import Study
from listcount.report.markdown import text

HOSTILE = '</script><img src="https://example.invalid/x" onerror="console.error(1)"><script>console.error(2)</script>'


@pytest.fixture
def browse():
    """Opens a report from disk. Afterwards, it must have logged no error and fetched nothing."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.endswith("/report.html") or faults.append(sent.url[:99]))

        def browse(outcome):
            page.goto((outcome.out / "report.html").as_uri())
            return page

        yield browse
    assert faults == []


def test_the_whole_panel_in_a_browser(suite, browse):
    changed = VARIANTS["late_overwrite"][0].panel() | VARIANTS["audit_probe_beats_untrained"][0].panel()
    write_panel(suite.evidence, 20, PANEL | changed)
    suite.environment["GITHUB_STEP_SUMMARY"] = str(job := suite.folder / "job.md")
    job.write_text("An earlier step.\n")
    outcome = suite("--no-compute", claims=["claims/"])
    assert (suite.out / "report.html").stat().st_size < 10e6
    page = browse(outcome)
    assert "1 contradicted" in page.locator(".tally").first.inner_text()
    assert "right digit leads the wrong one" in page.locator("#findings").inner_text()
    assert page.locator(".grid.paper").bounding_box()["y"] < page.viewport_size["height"]
    assert page.locator("#grid a[title^=modes_differ]").count() == 1
    assert page.locator("#grid a").count() == len(outcome.rows)

    flagged = page.locator("#grid a[title^='probe_recovers_count[llama_70b]']")
    assert flagged.inner_text() == "✓ ⚑"
    assert page.locator(".evidence:visible").count() == 0
    flagged.click()
    opened = page.locator(".evidence:visible")
    for part in ("0.92 to 0.98", "520", "audit_probe_beats_untrained", "hold an integer", "Probe details", "Items: ["):
        assert part in opened.inner_text()
    assert opened.locator("svg .paper").count() == 2
    opened.get_by_text("close").click()
    assert opened.count() == 0

    files = {file.name for file in (suite.out / "figures").iterdir() if ElementTree.parse(file)}
    assert {
        "accuracy-qwen_32b.svg",
        "answers-olmo_32b.svg",
        "forest-error_modes.svg",
        "lens-qwen_32b.svg",
    } - files == set()
    assert page.evaluate("[...document.querySelectorAll('.figure')].filter(one => one.naturalWidth).length") == len(
        files
    )
    summary = (suite.out / "summary.md").read_text(encoding="utf-8")
    assert job.read_text(encoding="utf-8") == f"An earlier step.\n{summary}"
    assert "| late_overwrite |  | ✗ |" in summary
    assert "SYNTHETIC" in summary


def test_names_and_outputs_stay_text(suite, browse):
    name = HOSTILE.replace(",", "")
    model_store = planted.synthetic_store(suite.evidence, Model(name), "synthetic", device=HOSTILE)
    lattice = Study(planted.PROTOCOL, 20).lattice
    model_store.add("answers", [record | {"text": HOSTILE} for record in planted.records(planted.parity, lattice)])
    page = browse(suite("--no-compute", f"--models={name}", "-n", "2"))
    assert name in page.locator(".grid thead").inner_text()
    page.locator("#grid a[title^=parity_drop]").click()
    assert page.locator(".evidence:visible pre").first.inner_text() == HOSTILE
    page.get_by_text("Show all details").dispatch_event("click")
    assert page.locator("img[onerror]").count() == 0
    assert "<img" not in (suite.out / "summary.md").read_text(encoding="utf-8").replace("\\<", "")
    assert all(ElementTree.parse(file) for file in (suite.out / "figures").iterdir())


def test_markdown_text_is_inert():
    assert text("a_b |\n![x](http://y) <b> _c_ `d`") == r"a_b \| \!\[x\](http\://y) \<b\> \_c\_ \`d\`"


def test_a_figure_is_redrawn_when_its_data_change_and_goes_with_its_model(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity, "llama_8b": planted.low})
    figure, own = suite.out / "figures/accuracy-qwen_14b.svg", suite.out / "figures/mine.svg"
    suite("--no-compute")
    first, _ = figure.read_bytes(), own.write_text("<svg/>")
    suite("--no-compute", "--models=qwen_14b", "--size=10")
    assert figure.read_bytes() != first
    assert own.exists()
    assert list(figure.parent.glob("*llama*")) == []


def test_a_baseline_fails_only_what_changed_or_vanished(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.low, "smollm2_360m": planted.low})
    run = ("--no-compute", "--models=qwen_14b,smollm2_360m")
    first = suite(*run)
    assert first.status == 1
    known, baseline = first.results, suite.folder / "known.json"
    baseline.write_text(json.dumps(known), encoding="utf-8-sig")
    assert suite(*run, f"--baseline={baseline}", "-n", "2").status == 0
    assert suite(*run, f"--baseline={baseline}", "-k", "not under_counts").says_once(
        "not in this run: under_counts[smol"
    )

    [row] = [row for row in known["claims"] if row["id"] == "under_counts"]
    row["verdict"] = "contradicted"
    baseline.write_text(json.dumps(known))
    changed = suite(*run, f"--baseline={baseline}")
    assert changed.says_once("under_counts[smollm2_360m] was contradicted and is holds")
    assert "1 failed" in changed.output

    known["claims"] = [row for row in first.results["claims"] if row["id"] != "parity_drop"]
    baseline.write_text(json.dumps(known))
    assert suite(*run, f"--baseline={baseline}").status == 1  # a new row is judged as usual
