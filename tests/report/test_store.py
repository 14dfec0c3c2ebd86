from report.simulated import TROUBLED

from sweeper.store import Store, tags, tracking


def test_runs_and_sweeps_are_read_past_the_first_page(troubled, hostile, out, monkeypatch):
    store = Store.open(TROUBLED.name, out)

    def read():
        return store.runs(), [found.name for found in store.tracking.experiments(tags.PLAN)]

    runs, names = read()
    assert len(runs) > 1 and len(names) > 1
    monkeypatch.setattr(tracking, "PAGE_SIZE", 1)
    assert read() == (runs, names)
