import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from facespace.core.threshold import PixelComparator
from facespace.service.evaluation import EvaluationOptions, evaluate, render_report
from tests.methods.faces import clusters
from tests.support.needs import need

MARKUP = '<script>alert(1)</script><img src="x">&amp;'


def result_for(**options):
    features, labels = clusters([6] * 12 + [1], spread=1.6)
    result = evaluate(features, labels, PixelComparator(), EvaluationOptions(repeats=2, **options))
    return json.loads(json.dumps(result))


def test_a_browser_shows_every_plot_and_names_as_text_with_no_request(tmp_path):
    need(chromium := shutil.which("chromium"), "needs Chromium")
    from playwright.sync_api import sync_playwright

    methods = ["fisherfaces", "random-subspace"]
    result = result_for(method=methods, train_per_subject=[1, 3], protocol="open-set")
    result["skipped_subjects"][0]["subject"] = MARKUP
    result["failed_to_enroll"] = [{"file": MARKUP, "code": "no_face", "detail": MARKUP}]
    file = tmp_path / "report.html"
    file.write_text(render_report(result), encoding="utf-8")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(file.as_uri())
        widths = page.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
        text, scripts = page.inner_text("body"), page.locator("script").count()

    # Rank one by K and then, for each K: CMC, open set, members and their spread.
    assert len(widths) == 1 + 2 * 4
    assert min(widths) > 0
    assert (requests, messages, scripts) == ([file.as_uri()], [], 0)
    assert text.count(MARKUP) == 3
    assert f"{100 * result['results'][-1]['rank_one']:.1f}%" in text
    assert "fisherfaces (K = 1) could not be trained in 2 of 2 splits" in text


@pytest.mark.parametrize(
    ("options", "plots"),
    [
        ({"method": "fisherfaces", "train_per_subject": 1}, 0),
        ({"method": "random-sampling-lda", "params": {"members": 1}}, 3),
        ({"method": "ifface", "train_per_subject": [1, 2, 3, 4, 5]}, 4),
    ],
)
@pytest.mark.filterwarnings("error")
def test_unusual_results_still_render(options, plots):
    assert render_report(result_for(**options)).count("<img") == plots


def test_reports_may_be_made_in_several_threads_at_once():
    result = result_for(method="ifface")
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(render_report, [result] * 3))
    assert {len(report) for report in reports} == {len(render_report(result))}
