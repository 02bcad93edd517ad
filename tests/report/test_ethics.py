from tests.support.archives import switch_context_on
from tests.support.shapes import protocol_of
from tests.support.studies import edit_protocol
from trocar import init_study, write_ethics_sheet
from trocar.report.ethics import ethics_sheet
from trocar.report.page import as_html


def test_the_sheet_follows_the_protocol(tmp_path, protocol):
    study = init_study(tmp_path / "study")
    usual = write_ethics_sheet(study).read_text()
    for said in ("no moving video", "and clear it", "1.00 USD", protocol.consent.version):
        assert said in usual
    assert "Some pictures show blood." in usual

    switch_context_on(study)
    edit_protocol(study, required="false", assignment_cents=250, masks="[[0, 0, 0.4, 0.1]]")
    edit_protocol(study, written_by='"workers"', prompt='"What <b>next</b>?"')
    edited = write_ethics_sheet(study).read_text()
    for said in ("1 s of silent video", "public already", "2.50 USD", "blacked out in 1 area"):
        assert said in edited
        assert said not in usual
    assert "What &lt;b&gt;next" in edited


def test_the_sheet_says_how_workers_mark_things(protocol):
    assert b"and click on a few points of them." in as_html(ethics_sheet(protocol), {})
    drawn = as_html(ethics_sheet(protocol_of()), {})
    assert b"and draw boxes around them or outline them." in drawn
    assert b"click on" not in drawn
