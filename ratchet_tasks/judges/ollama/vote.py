"""One vote of an Ollama model: an assessment for each input, and their aggregate."""

from functools import partial

import msgspec

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import with_retries
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.judges.ollama import questions
from ratchet_tasks.judges.ollama.inputs import Input, batches
from ratchet_tasks.judges.ollama.questions import Observation
from ratchet_tasks.judges.ollama.server import Server, TooLong
from ratchet_tasks.judges.prompt import describe_case
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.verdict.assessment import Assessment, Incomplete, Malformed, aggregate
from ratchet_tasks.verdict.outcome import Clause, Usage, Vote, total_usage

# A guess that suits source code. Where it is too hopeful the server says so, and the request is halved.
_BYTES_A_TOKEN = 3
_REPLY_TOKENS_A_CLAUSE = 260
# The schema bounds a reply in characters, and digits or other scripts take a token or more for each.
_LONGEST_REPLY_FACTOR = 4
_SMALLEST_PIECE = 200


def cast_vote(context: JobContext, binding: LlmJudge, agent: Agent, seat: int, inputs: list[Input]) -> Vote:
    """Raises NoReply when there is no vote."""
    hearing = _Hearing(context, binding, agent, seat)
    try:
        hearing.hear(inputs)
    finally:
        keep = context.job.artifacts.keep
        transcript = keep(f"vote-{seat}.txt", "\n".join(hearing.transcript).encode()[-LOG_LIMIT:])
        listed = [{"input": input_id, "assessment": item} for input_id, item in hearing.assessments]
        keep(f"vote-{seat}-assessments.json", msgspec.json.format(msgspec.json.encode(listed)))
    clauses = [_clause(position, text, hearing.observations) for position, text in enumerate(hearing.rubric)]
    supported = {observation.clause for observation in hearing.observations if observation.kind != "doubt"}
    gaps = [f"{text}: no input supports it." for at, text in enumerate(hearing.rubric) if at not in supported]
    try:
        folded = aggregate([item for _, item in hearing.assessments], hearing.required, gaps)
    except (Incomplete, Malformed) as error:
        raise NoReply(f"The aggregation is incomplete: {error}.") from None
    return Vote(
        folded.decision == "pass",
        clauses,
        model=hearing.model.name,
        model_digest=hearing.model.digest,
        transcript=transcript,
        usage=total_usage(hearing.usage),
        assessment=folded,
    )


def _clause(position: int, text: str, observations: list[Observation]) -> Clause:
    for kind in ("against", "doubt", "for"):
        if found := next((o for o in observations if (o.clause, o.kind) == (position, kind)), None):
            return Clause(text, kind == "for", f"{found.text.removeprefix(f'{text}: ')} [{found.sources[0]}]")
    return Clause(text, False, "No input supports it.")


class _Hearing:
    def __init__(self, context: JobContext, binding: LlmJudge, agent: Agent, seat: int) -> None:
        host, job = context.host, context.job
        self._cancel, self._mask, self._seat = host.cancel, host.secrets.mask, seat
        self._server = Server(host.env, host.cancel, job.timeout_ms / 1000)
        self._case = self._mask(describe_case(job.case.gherkin, binding))
        self.rubric = [self._mask(clause) for clause in job.rubric]
        self.model = with_retries(lambda _: self._server.model(agent), host.cancel)
        self._reply_tokens = min(_REPLY_TOKENS_A_CLAUSE * len(self.rubric) + 32, self.model.context // 2)
        self.required = 0
        self.assessments: list[tuple[str, Assessment]] = []
        self.observations: list[Observation] = []
        self.usage: list[Usage | None] = []
        self.transcript: list[str] = []

    def hear(self, inputs: list[Input]) -> None:
        if not self.model.sees and (image := next((i for i in inputs if i.image is not None), None)):
            raise NoReply(
                f"{self.model.name} has no vision, so it can't judge {image.path}. Name one that has."
            )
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
            advice = "Raise the agent's `contextTokens`, or shorten the scenario."
            raise NoReply(f"The question doesn't fit {self.model.context} tokens ({error}). {advice}")
        self.required += 1
        return [[half] for half in batch[0].halves()]

    def _ask(self, batch: list[Input], attempt: int) -> list[Observation]:
        # The first vote is the model's likeliest answer. Further votes and retries must be able to differ.
        temperature = 0.0 if (self._seat, attempt) == (1, 0) else 0.6
        options = {
            "temperature": temperature,
            "seed": self._seat * 10 + attempt,
            "num_predict": _LONGEST_REPLY_FACTOR * self._reply_tokens,
        }
        prompt = questions.prompt(batch, self._case, self.rubric)
        chat = self._server.chat(
            self.model, prompt, batch[0].image, questions.schema(len(self.rubric)), options
        )
        reply = self._mask(chat.message.content)
        self.usage.append(Usage(chat.prompt_eval_count, chat.eval_count))
        self.transcript.append(f"PROMPT\n\n{prompt}\nREPLY\n\n{reply}\n")
        return questions.observe(reply, batch, self.rubric)
