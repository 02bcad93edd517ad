"""A first draft of a paper's methods, in which every number is the study's own."""

from collections import Counter
from collections.abc import Iterator, Sequence

from trocar.crowd.analysis import TIP_ERROR
from trocar.money import format_money
from trocar.protocol.questions import INSTRUCTION, MARKS, Question
from trocar.report.questions.figures import Figure
from trocar.report.release.facts import Facts, value_and_interval
from trocar.report.wording import counted, listed
from trocar.study.monitoring.summary import CONSENTED, QUALIFIED

_PARTS = {"train": "training", "val": "validation", "test": "testing"}
_MAIN_FIGURES = ("fleiss_kappa", "icc2", "icc1", "split_half", "dice", "accuracy", TIP_ERROR)


def methods_paragraph(facts: Facts) -> str:
    protocol, release = facts.protocol, facts.protocol.release
    sentences = [
        protocol.notice,
        contents(facts),
        *(line for question in protocol.all_questions for line in _answers(facts, question)),
        *_recruitment(facts),
        release.ethics and f"Ethics approval: {release.ethics.rstrip('.')}.",
        f"The labels were collected with Trocar, and are released under {release.licence}.",
    ]
    return " ".join(filter(None, sentences))


def contents(facts: Facts) -> str:
    nouns = Counter("clip" if record.video else "frame" for record in facts.items)
    sentence = f"The data set holds {listed([counted(n, noun) for noun, n in nouns.items()])}"
    if procedures := {record.procedure for record in facts.items} - {None}:
        sentence += f" from {counted(len(procedures), 'operation')}"
    parts = Counter(record.split for record in facts.items)
    if shares := [f"{parts[part]:,} for {use}" for part, use in _PARTS.items() if parts[part]]:
        sentence += f", divided by operation into {listed(shares)}"
    return f"{sentence}."


def _answers(facts: Facts, question: Question) -> Iterator[str]:
    items = [r.answers[question.id] for r in facts.records if question.id in r.answers]
    noun, sources = facts.findings.noun(question), []
    for who, given in (
        ("worker", [i.given for i in items]),
        ("panelist", [i.panel for i in items]),
    ):
        if answers := [answer for own in given for answer in own]:
            people = counted(len({answer.worker for answer in answers}), who)
            about = counted(sum(map(bool, given)), noun)
            sources.append(f"{people} gave {counted(len(answers), 'answer')} about {about}")
    if references := sum(bool(item.references) and not item.is_agreed for item in items):
        sources.append(f"there is a reference for {counted(references, noun)}")
    if question.id == INSTRUCTION and (narrated := sum(bool(r.passage) for r in facts.records)):
        sources.append(f"{counted(narrated, noun)} got an instruction from the video's timeline")
    if not sources:
        return
    subject = {MARKS: f"the {facts.protocol.words.plural}", INSTRUCTION: "the instructions"}
    yield f"For {subject.get(question.id, f'the question “{question.prompt}”')}, {listed(sources)}."
    if question.graded and any(item.given and not item.references for item in items):
        yield "Where there is no reference, the label is the workers' consensus."
    own = [each for each in facts.figures if each.question == question.id]
    for raters in dict.fromkeys(each.raters for each in own):
        if found := _figures(facts, [each for each in own if each.raters == raters]):
            yield f"Over the whole study, including disputed {noun}s ({raters}), {found}."


def _figures(facts: Facts, figures: Sequence[Figure]) -> str:
    by_name = {each.figure: each for each in figures}
    if "icc2" in by_name:
        by_name.pop("icc1", None)
    phrases = []
    for figure in (by_name[name] for name in _MAIN_FIGURES if name in by_name):
        (value, interval), title = value_and_interval(figure), facts.title_of(figure)
        title = (
            title if title.startswith(("Fleiss", "ICC", "Dice")) else title[0].lower() + title[1:]
        )
        phrases.append(f"{title} was {value}" + f" (95% interval {interval})" * bool(interval))
    return listed(phrases)


def _recruitment(facts: Facts) -> Iterator[str]:
    funnel, earned = facts.summary.funnel, Counter[str]()
    has_test = any(task.graded_questions for task in facts.protocol.crowd_tasks)
    if funnel[CONSENTED] and not (has_test or funnel[QUALIFIED]):
        yield f"{counted(funnel[CONSENTED], 'worker')} gave consent. There was no qualification."
    elif funnel[CONSENTED]:
        yield (
            f"Of {counted(funnel[CONSENTED], 'worker')} who gave consent, {funnel[QUALIFIED]:,} "
            "passed the qualification."
        )
    graded = sum(worker.gold_frames for worker in facts.summary.workers)
    if graded:
        passed = sum(worker.gold_passed for worker in facts.summary.workers)
        yield (
            f"Their work was checked on hidden references, of which they passed {passed:,} of "
            f"{graded:,}. The answers of a failed assignment were left out."
        )
    for earning in facts.summary.earnings:
        earned[earning.currency] += earning.cents
    if earned:
        total = listed([format_money(cents, currency) for currency, cents in earned.items()])
        hourly = format_money(facts.hourly_cents or 0, facts.protocol.pay.currency)
        yield (
            f"Workers earned {total} in "
            f"all{f', at a median of {hourly} an hour' * bool(facts.hourly_cents)}."
        )
