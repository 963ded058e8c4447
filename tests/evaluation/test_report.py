import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from facespace.core.threshold import PixelComparator
from facespace.service.evaluation import EvaluationOptions, evaluate, render_report, tables
from facespace.service.folders.records import FailedFile
from tests.methods.faces import clusters
from tests.support.needs import need
from tests.support.wording import API_WORDS

MARKUP = '<script>alert(1)</script><img src="x">&amp;'


def result_for(**options):
    features, labels = clusters([6] * 12 + [1], spread=1.6)
    return evaluate(features, labels, PixelComparator(), EvaluationOptions(repeats=2, **options))


def rendered(result, source="the gallery Club"):
    return render_report(result, source, datetime(2026, 3, 14, 15, 9, tzinfo=UTC))


@pytest.mark.full
def test_a_browser_shows_every_plot_and_names_as_text_with_no_request(tmp_path):
    need(chromium := shutil.which("chromium"), "needs Chromium")
    from playwright.sync_api import sync_playwright

    methods = ["fisherfaces", "random-subspace"]
    result = result_for(method=methods, train_per_subject=[1, 3], protocol="open-set")
    result.skipped_subjects[0].subject = MARKUP
    result.failed_to_enroll = [FailedFile(file=MARKUP, code="no_face", detail=MARKUP)]
    file = tmp_path / "report.html"
    file.write_text(rendered(result, MARKUP), encoding="utf-8")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(file.as_uri())
        widths = page.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
        text, scripts = page.inner_text("body"), page.locator("script").count()

    # Rank one by K, DET, and then, for each K: CMC, open set, members and their spread.
    assert len(widths) == 2 + 2 * 4
    assert min(widths) > 0
    assert (requests, messages, scripts) == ([file.as_uri()], [], 0)
    assert text.count(MARKUP) == 4
    assert f"{100 * result.results[-1].rank_one:.1f}%" in text
    assert "fisherfaces (K = 1) could not be trained in 2 of 2 splits" in text


@pytest.mark.parametrize(
    ("options", "plots"),
    [
        ({"method": "fisherfaces", "train_per_subject": 1}, 1),
        ({"method": "random-sampling-lda", "params": {"members": 1}}, 4),
        ({"method": "ifface", "train_per_subject": [1, 2, 3, 4, 5]}, 5),
    ],
)
@pytest.mark.filterwarnings("error")
def test_unusual_results_still_render(options, plots):
    assert rendered(result_for(**options)).count("<img") == plots


def test_reports_may_be_made_in_several_threads_at_once():
    result = result_for(method="ifface")
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(rendered, [result] * 3))
    assert {len(report) for report in reports} == {len(rendered(result))}


def test_the_report_says_of_what_and_when_it_is_and_how_many_strangers_were_tried():
    result = result_for(method="nearest-mean", protocol="open-set")
    tried = result.results[0].open_set
    report = rendered(result)
    assert "Of the gallery Club, on 2026-03-14 at 15:09 UTC" in report
    assert 5 <= tried.strangers <= 9
    assert f"photos of {tried.strangers} strangers were tried 50 times" in report


def test_by_default_enough_people_stay_enrolled_for_pixels_to_set_a_threshold():
    [entry] = result_for(method="nearest-mean", protocol="open-set").results
    assert (entry.subjects, entry.service.reason) == (8, None)


def test_splits_that_are_too_small_for_a_threshold_give_no_rates():
    result = result_for(method="nearest-mean", protocol="open-set", held_out_share=0.5)
    assert tables.service_table(result).rows[0][2:] == [tables.MISSING] * 4
    assert "the splits enrolled fewer" in rendered(result)


def test_the_report_has_no_word_of_the_api():
    result = result_for(method=["fisherfaces", "eigenfaces", "ifface"], train_per_subject=[1, 3])
    result.duplicate_images = 1
    text = re.sub(r"<style>.*</style>|<[^>]*>", " ", rendered(result), flags=re.DOTALL)
    assert "could not be trained" in text
    assert "drop first: 0" in text
    assert API_WORDS.findall(text) == []


def test_only_a_closed_set_of_pixels_leaves_out_what_a_gallery_would_answer():
    closed, title = result_for(method="eigenfaces"), "What a gallery would answer"
    assert title not in rendered(closed)
    assert title in rendered(closed.model_copy(update={"features": "embedding"}))
    assert title in rendered(result_for(method="eigenfaces", protocol="open-set"))
