"""index.html in a real browser."""

import pandas as pd
from report.simulated import AWKWARD, HOSTILE


def test_it_opens_offline_and_the_metric_switch_works(page, troubled):
    page.goto(troubled.path.as_uri())
    results = pd.read_csv(troubled.path.parent / "results.csv")
    means = results.query("representation == 'cpid' and noise == 0").set_index("metric")["mean"]
    scores = page.locator("[data-name=scores]:visible")
    assert f"{means['ndcg_at_10']:.4f}" in scores.inner_text()
    for metric in ("hr_at_5", "coverage_at_10"):
        page.get_by_label("Metric").select_option(metric)
        assert f"{means[metric]:.4f}" in scores.inner_text()
        assert page.locator("[data-name=gains]:visible").count() == (metric == "hr_at_5")
    assert page.errors == []
    assert page.requests == [troubled.path.as_uri()]


def test_it_shows_what_went_wrong(page, troubled):
    page.goto(troubled.path.as_uri())
    assert "These pages give the answer away." in page.locator("header").inner_text()
    assert "a score is not finite" in page.locator("#problems").inner_text()
    assert "seed 3 0.00" in page.locator("[data-name=collapsed]").inner_text()
    assert "pages after a session's last item" in page.locator("#data").inner_text()
    page.locator("summary:visible", has_text="Where the two tests disagree").click()
    assert "sasrec pe has a collapse" in page.locator("details[open]:visible").inner_text()


def test_a_phone_needs_no_sideways_scrolling(page, troubled):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(troubled.path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_and_tags_stay_text(page, hostile):
    page.goto(hostile.path.as_uri())
    assert page.locator("script").count() == 1  # the metric switch
    assert page.locator(".sweep b").inner_text() == HOSTILE.name
    legend = page.locator("[data-name=tsne] .legend span").all_inner_texts()
    assert sorted(label.strip() for label in legend) == sorted(AWKWARD)
    for part in ("header", "#scores", "#problems"):
        assert AWKWARD[0] in page.locator(part).inner_text()
    assert page.errors == []
