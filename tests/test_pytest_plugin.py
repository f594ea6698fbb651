import pytest

SUITE = """
import d2faster
TEMPLATE, SCREEN, OTHER = {!r}

def test_present(assert_visible, assert_not_visible):
    assert_visible(TEMPLATE, SCREEN)
    assert_not_visible(TEMPLATE, OTHER)
    d2faster.locate(TEMPLATE, SCREEN)

def test_missing(assert_visible):
    assert_visible(d2faster.Template(TEMPLATE, name="<script>document.title='ran'</script>"), OTHER)
"""


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_the_report_shows_every_look_up_in_a_browser(pytester, files, browser, workers):
    pytester.makepyfile(SUITE.format(files))
    result = pytester.runpytest_subprocess("--d2faster-report=out/report.html", *workers)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*AssertionError*was not found: *", "*d2faster report: *report.html*"])
    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (pytester.path / "out/report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.title() == "d2faster look-ups"
        assert page.locator("summary b").all_inner_texts() == ["failed", "passed"]
        assert "<script>" in page.locator("small").first.inner_text()
        assert (page.locator("td.found").count(), page.locator("td.missed").count()) == (2, 2)
        assert page.evaluate("document.images.length >= 10 && [...document.images].every(i => i.naturalWidth > 0)")


def test_a_suite_that_does_not_use_it_imports_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys

        def test_modules():
            assert "d2faster.automation.pytest_plugin" in sys.modules
            assert not {"numpy", "cv2", "PIL", "onnxruntime"} & set(sys.modules)
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
