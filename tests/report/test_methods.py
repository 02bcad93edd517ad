from types import SimpleNamespace

from trocar.report.release.methods import _recruitment
from trocar.study.monitoring.summary import CONSENTED, QUALIFIED, Summary


def test_a_study_with_no_test_does_not_say_that_nobody_passed_it():
    def said(graded_questions):
        protocol = SimpleNamespace(crowd_tasks=[SimpleNamespace(graded_questions=graded_questions)])
        summary = Summary({CONSENTED: 3, QUALIFIED: 0}, [], [], None)
        return " ".join(_recruitment(SimpleNamespace(protocol=protocol, summary=summary)))

    assert said([]) == "3 workers gave consent. There was no qualification."
    assert "0 passed the qualification" in said(["marks"])
