from tests.support.studies import mark_of
from trocar.crowd.camps import camps
from trocar.dataset import Annotation


def test_camps_part_on_instruments_and_on_tips_whatever_the_order(protocol):
    answers = [(mark_of(protocol, "phaco", dx),) for dx in (0, 2, 7, 90, 92)]
    answers += [(), (mark_of(protocol, "unlisted"),)]
    given = [Annotation(str(worker), marks) for worker, marks in enumerate(answers)]
    found = camps(given, (640, 480), protocol)
    assert [len(camp.annotations) for camp in found] == [3, 2, 1, 1]
    assert [found[0].marks, found[2].marks, found[3].marks] == [answers[1], (), answers[6]]
    assert camps(given[::-1], (640, 480), protocol) == found
    assert camps([], (640, 480), protocol) == []
