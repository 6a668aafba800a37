"""Go, Maven, Gradle and Cargo, which fetch their own dependencies."""

from collections.abc import Iterator

from ratchet_tasks.cli.init.files import Files, join, owner, side_folder, upwards
from ratchet_tasks.cli.init.proposal import Install, Proposal

_JVM_TESTS = r"(^|/)src/test/.*\.(java|kt|groovy|scala)$"
_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_NEXTEST = [
    """printf '[profile.ratchet.junit]\\npath = "%s"\\n' "$RATCHET_JUNIT" > junit.toml""",
    "cargo nextest run --workspace --no-fail-fast --profile ratchet"
    ' --tool-config-file "ratchet:$PWD/junit.toml"',
]


def runners(files: Files) -> Iterator[Proposal]:
    yield from _go(files)
    maven = list(_maven(files))
    yield from maven
    yield from (found for found in _gradle(files) if all(found.folder != other.folder for other in maven))
    yield from _cargo(files)


def _go(files: Files) -> Iterator[Proposal]:
    modules = files.packages("go.mod")
    for folder in modules:
        tests = [p for p in files.below(folder, r"_test\.go$") if owner(p, modules) == folder]
        if not all(map(side_folder, tests)):
            yield Proposal(
                "go", "go", folder, tests, Install("built by Go", programs=["go"]), ["go test ./..."]
            )


def _maven(files: Files) -> Iterator[Proposal]:
    for folder in _outermost(files.packages("pom.xml")):
        if tests := files.below(folder, _JVM_TESTS):
            program, install = _wrapper_or(files, folder, "mvnw", "mvn", "Maven")
            # Otherwise a failing test keeps the modules that depend on its own from being tested.
            run = [f"{program} --batch-mode test -Dmaven.test.failure.ignore"]
            yield Proposal("maven", "junit", folder, tests, install, run, ["**/surefire-reports/TEST-*.xml"])


def _gradle(files: Files) -> Iterator[Proposal]:
    for folder in _outermost(files.packages(*_GRADLE_FILES)):
        if tests := files.below(folder, _JVM_TESTS):
            program, install = _wrapper_or(files, folder, "gradlew", "gradle", "Gradle")
            run = [f"{program} test --continue --no-daemon"]
            yield Proposal("gradle", "junit", folder, tests, install, run, ["**/test-results/**/TEST-*.xml"])


def _cargo(files: Files) -> Iterator[Proposal]:
    for folder in _outermost(files.packages("Cargo.toml")):
        if tests := [path for path in files.below(folder, r"\.rs$") if "test]" in files.text(path)]:
            install = Install("built by Cargo", programs=["cargo", "cargo-nextest"])
            yield Proposal("nextest", "junit", folder, tests, install, _NEXTEST)


def _outermost(folders: list[str]) -> list[str]:
    """A build covers the modules below it."""
    return [folder for folder in folders if sum(above in folders for above in upwards(folder)) == 1]


def _wrapper_or(files: Files, folder: str, wrapper: str, program: str, tool: str) -> tuple[str, Install]:
    if join(folder, wrapper) in files:
        return f"./{wrapper}", Install(f"built by {tool}", programs=["java"])
    return program, Install(f"built by {tool}", programs=[program])
