import json
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

from warmsight.frames.reading import Frame
from warmsight.reports.live_view import LiveView


def test_the_page_learns_the_size_that_zones_are_drawn_in(figures):
    browser = build_opener(ProxyHandler({}))
    with closing(LiveView("<gate>")) as view:
        view.write(Frame("gate", 0, figures(), figures()), figures())
        with browser.open(view.address) as page, browser.open(view.address + "size") as size:
            assert "<p>&lt;gate&gt;</p>" in page.read().decode()
            assert json.load(size) == [128, 96]
