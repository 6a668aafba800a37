import pytest
from support import command


@pytest.fixture
def box(box):
    """With one green case, so that the invariants alone decide the run."""
    box.cases(a=command("true"))
    return box


@pytest.fixture
def evaluate(box):
    """Runs the project with these active invariants, and gives their outcomes by id."""

    def run(*flags, **invariants):
        if invariants:
            box.manifest(*({"id": name, "active": True} | keys for name, keys in invariants.items()))
        return {outcome["id"]: outcome for outcome in box.run(*flags, timeout=300).json["invariants"]}

    return run


@pytest.fixture
def mutate(box, evaluate):
    """The outcome of a mutation invariant on app.txt. In `agent`, $N is the seeder's number, from 1."""
    box.write("app.txt", "right\n")

    def run(agent='echo "wrong $N" > app.txt', test="grep right app.txt", budget=2, threshold=2, **keys):
        preamble = "PROMPT=$(cat); N=$(sed -n 's/^You are seeder \\([0-9]*\\).*/\\1/p' <<< \"$PROMPT\")"
        box.settings(agent={"command": f"{preamble}\n{agent}"})
        invariant = {"kind": "mutation", "test": test, "budget": budget, "threshold": threshold}
        return evaluate(m=invariant | keys)["m"]

    return run
