"""What was said in the course of one vote."""

from ratchet_tasks.agents.adapters import Reply
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.verdict.outcome import Usage, total_usage


class Transcript:
    """A vote's prompts and replies, and what they cost."""

    def __init__(self, context: JobContext, seat: int) -> None:
        self._context, self._seat = context, seat
        self._exchanges: list[str] = []
        self._usages: list[Usage | None] = []

    @property
    def usage(self) -> Usage | None:
        return total_usage(self._usages)

    def add(self, prompt: str, reply: Reply) -> None:
        self._exchanges.append(f"PROMPT\n\n{prompt}\nREPLY\n\n{reply.text.rstrip()}\n")
        self._usages.append(reply.usage)

    def keep(self) -> str | None:
        """Writes its end among the case's artifacts, and returns the path."""
        if not self._exchanges:
            return None
        text = self._context.host.secrets.mask("\n".join(self._exchanges))
        return self._context.job.artifacts.keep(
            f"vote-{self._seat}.txt", text.encode(errors="replace")[-LOG_LIMIT:]
        )
