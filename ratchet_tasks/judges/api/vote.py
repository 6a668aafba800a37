"""One vote of a model behind an API: an assessment for each input, and their aggregate."""

from functools import partial

import msgspec

from ratchet_tasks.agents.adapters import NoReply, Transcript
from ratchet_tasks.agents.calling import with_retries
from ratchet_tasks.agents.transports import shared_transport
from ratchet_tasks.agents.transports.protocol import Request, TooLong
from ratchet_tasks.judges.api import questions
from ratchet_tasks.judges.api.questions import Observation
from ratchet_tasks.judges.inputs import Input, batches
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.judges.prompt import describe_case
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.verdict.assessment import Assessment, Incomplete, Malformed, aggregate
from ratchet_tasks.verdict.outcome import Clause, Vote

# A guess that suits source code. A request that turns out too long is halved.
_BYTES_A_TOKEN = 3
_REPLY_TOKENS_A_CLAUSE = 260
# The schema bounds a reply in characters, and digits or other scripts take a token or more for each.
_LONGEST_REPLY_FACTOR = 4
_SMALLEST_PIECE = 200


def cast_vote(
    context: JobContext,
    binding: LlmJudge,
    agent: Agent,
    seat: int,
    inputs: list[Input],
    transcript: Transcript,
) -> Vote:
    """Adds each exchange to `transcript`. Raises NoReply when there is no vote."""
    assessor = _Assessor(context, binding, agent, seat, transcript)
    try:
        assessor.assess(inputs)
    finally:
        if listed := [{"input": input_id, "assessment": item} for input_id, item in assessor.assessments]:
            data = context.host.secrets.mask_bytes(msgspec.json.format(msgspec.json.encode(listed)))
            context.job.artifacts.keep(f"vote-{seat}-assessments.json", data)
    rubric, observations = assessor.rubric, assessor.observations
    supported = {observation.clause for observation in observations if observation.kind != "doubt"}
    gaps = [f"{text}: no input supports it." for at, text in enumerate(rubric) if at not in supported]
    try:
        folded = aggregate([item for _, item in assessor.assessments], assessor.required, gaps)
    except (Incomplete, Malformed) as error:
        raise NoReply(f"The aggregation is incomplete: {error}.") from None
    clauses = [_clause(position, text, observations) for position, text in enumerate(rubric)]
    model, digest = assessor.model.name, assessor.model.digest
    return Vote(folded.decision == "pass", clauses, model=model, model_digest=digest, assessment=folded)


def _clause(position: int, text: str, observations: list[Observation]) -> Clause:
    for kind in ("against", "doubt", "for"):
        if found := next((o for o in observations if (o.clause, o.kind) == (position, kind)), None):
            return Clause(text, kind == "for", f"{found.text.removeprefix(f'{text}: ')} [{found.sources[0]}]")
    return Clause(text, False, "No input supports it.")


class _Assessor:
    """The requests of one vote, which show a model every input. `required` counts inputs after splitting."""

    def __init__(
        self, context: JobContext, binding: LlmJudge, agent: Agent, seat: int, transcript: Transcript
    ) -> None:
        host, job = context.host, context.job
        self._cancel, self._seat, self._seconds = host.cancel, seat, job.timeout_ms / 1000
        self._transport = shared_transport(agent, host)
        self._case = host.secrets.mask(describe_case(job.case.gherkin, binding))
        self.rubric = [host.secrets.mask(clause) for clause in job.rubric]
        self.model = with_retries(lambda _: self._transport.model(self._seconds), host.cancel)
        self._reply_tokens = min(_REPLY_TOKENS_A_CLAUSE * len(self.rubric) + 32, self.model.context // 2)
        self.required = 0
        self.assessments: list[tuple[str, Assessment]] = []
        self.observations: list[Observation] = []
        self._transcript = transcript

    def assess(self, inputs: list[Input]) -> None:
        image = next((item.path for item in inputs if item.image is not None), None)
        if image and not self._transport.has_vision(self._seconds):
            raise NoReply(f"{self.model.name} has no vision, so it can't judge {image}. Name one that has.")
        question = len(questions.prompt([Input("")], self._case, self.rubric).encode())
        budget = (self.model.context - self._reply_tokens) * _BYTES_A_TOKEN - question
        pending = list(batches(inputs, max(budget, 4 * _SMALLEST_PIECE)))[::-1]
        self.required = sum(map(len, pending))
        while pending:
            batch = pending.pop()
            try:
                found = with_retries(partial(self._ask, batch), self._cancel)
            except TooLong as error:
                pending += self._halve(batch, error)[::-1]
                continue
            self.observations += found
            self.assessments += [(item.id, questions.assess(item, found)) for item in batch]

    def _halve(self, batch: list[Input], error: TooLong) -> list[list[Input]]:
        if len(batch) > 1:
            return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        if len(batch[0].text) < _SMALLEST_PIECE:
            raise NoReply(
                f"The question on {batch[0].path} is too long for {self.model.name}: {error}. "
                "Raise the agent's `contextTokens` or the server's own limit, or shorten the scenario."
            )
        self.required += 1
        return [[half] for half in batch[0].halves()]

    def _ask(self, batch: list[Input], attempt: int) -> list[Observation]:
        request = Request(
            questions.prompt(batch, self._case, self.rubric),
            batch[0].image,
            questions.schema(len(self.rubric)),
            # The first vote is the model's likeliest answer. Other votes and retries must be able to differ.
            temperature=0.0 if (self._seat, attempt) == (1, 0) else 0.6,
            seed=self._seat * 10 + attempt,
            reply_tokens=_LONGEST_REPLY_FACTOR * self._reply_tokens,
        )
        reply = self._transport.send(request, self._seconds)
        self._transcript.append((request.prompt, reply))
        return questions.observe(reply.text, batch, self.rubric)
