import pytest
from helpers import HAS_TEX, ROOT, compiled

import occproof as op


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("cases/**/*.toml")), ids=lambda x: f"{x.parent.name}/{x.stem}"
)
def test_a_bundled_case_holds_and_its_report_stays_on_the_page(path, tmp_path):
    report = op.load(path).report()
    assert [str(result) for result in report.results if result.status != "ok"] == []
    assert report.complete
    if HAS_TEX:
        assert "Overfull \\hbox" not in compiled(report.latex(document=True), tmp_path)
