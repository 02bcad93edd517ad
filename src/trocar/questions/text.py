"""A sentence. There is no gold for one, so doubtful ones are screened, and all others kept."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from trocar.crowd.screening import screen
from trocar.dataset import Answer, Record, Size
from trocar.errors import InputError
from trocar.protocol.questions import INSTRUCTION, TextQuestion
from trocar.questions.kind import Kind

MAX_CHARACTERS = 300


class TextKind(Kind[TextQuestion, str]):
    answer_type = TypeAdapter(str)

    def check(self, answer: str, size: Size) -> str:
        return check_sentence(answer)

    @property
    def screened(self) -> bool:
        return self.question.screened

    def doubts(
        self, given: Sequence[Answer[str]], trusted: Sequence[str], narration: Sequence[str]
    ) -> Sequence[str | None]:
        protocol = self.protocol
        terms = [text for each in protocol.classes for text in (each.name, each.description)]
        on_topic = [protocol.title, *protocol.phases, *terms, *trusted, *narration]
        return screen([(each.worker, each.value) for each in given], on_topic, self.question.prompt)

    def add_to(self, record: Record) -> Record:
        """Only instructions are what a model learns to write."""
        if self.question.id != INSTRUCTION:
            return record
        answers = self.answers_in(record)
        by_workers = (answer.value for answer in answers.given)
        return replace(record, sentences=(*answers.references, *record.sentences, *by_workers))


def check_sentence(text: str) -> str:
    """The sentence on one line, or the reason to refuse it."""
    sentence = " ".join(text.split())
    if len(sentence) > MAX_CHARACTERS:
        raise InputError(f"A sentence may have {MAX_CHARACTERS} characters at most.")
    if not any(character.isalpha() for character in sentence):
        raise InputError("A sentence needs at least one word.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in sentence):
        raise InputError("The sentence has a character that is not text. Type it again.")
    return sentence
