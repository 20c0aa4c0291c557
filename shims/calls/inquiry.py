"""What a call and a task have in common: open questions, under keys that are never used twice."""

import msgspec

from shims.protocol import questions, results
from shims.protocol.errors import malformed
from shims.protocol.request import Request
from shims.sessions.routing import Question
from shims.sessions.session import Session
from shims.upstream import Message


class Inquiry:
    began = resumed = 0
    refusal: tuple[Message, str, bool] | None = None
    _used_keys: set[str] | None = None

    def __init__(self, session: Session, request: Request) -> None:
        self.session = session
        self.capabilities = request.capabilities
        self.entry = request.entry
        self.questions: dict[str, Question] = {}

    def add(self, question: Question) -> str:
        self._used_keys = self._used_keys or set()
        key = questions.name_key(question.method, question.params, self._used_keys)
        self._used_keys.add(key)
        self.questions[key] = question
        return key

    def show(self) -> Message:
        for question in self.questions.values():
            question.shown = True
        return {key: questions.input_request(asked.method, asked.params) for key, asked in self.questions.items()}

    def check(self, answers: Message) -> None:
        for key, question in self.questions.items():
            if question.shown and key in answers and not questions.fits(question.method, answers[key]):
                raise malformed(f"inputResponses.{key} is not a result of {question.method}")

    def answer(self, answers: Message) -> None:
        """Keys are easy to guess, and an answer to a question that nobody has seen is no answer."""
        for key, question in list(self.questions.items()):
            if question.shown and questions.fits(question.method, answers.get(key)):
                del self.questions[key]
                self.session.router.answer(question, answers[key])

    def withdraw(self, key: str) -> None:
        del self.questions[key]

    def abandon_questions(self) -> None:
        while self.questions:
            self.session.router.abandon(self.questions.popitem()[1])

    def refused(self, lacking: Message, refusal: str, *, surely: bool) -> None:
        earlier = self.refusal[0] if self.refusal else {}
        self.refusal = earlier | lacking, refusal, surely

    def lacking_for(self, response: Message) -> Message | None:
        """The capability whose lack made this fail.

        A server that went on without an answer has done its work, so its result stands: -32021 would invite the
        client to run it again.
        """
        if not self.refusal or not results.has_failed(response):
            return None
        lacking, refusal, surely = self.refusal
        return lacking if surely or refusal.encode() in msgspec.json.encode(response) else None
