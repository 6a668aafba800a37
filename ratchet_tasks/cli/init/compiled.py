"""Go, Maven, Gradle and Cargo, which fetch their own dependencies."""

from collections.abc import Iterator

from ratchet_tasks.cli.init.files import Files, join, owner, side_folder, upwards
from ratchet_tasks.cli.init.proposal import Install, Proposal

_JVM_TESTS = r"(^|/)src/test/.*\.(java|kt|groovy|scala)$"
_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
# A tool's name, program, arguments and reports. Without its flag, a failing test stops the other modules.
_MAVEN = ("Maven", "mvn", "--batch-mode test -Dmaven.test.failure.ignore", "**/surefire-reports/TEST-*.xml")
_GRADLE = ("Gradle", "gradle", "test --continue --no-daemon", "**/test-results/**/TEST-*.xml")
_NEXTEST = [
    """printf '[profile.ratchet.junit]\\npath = "%s"\\n' "$RATCHET_JUNIT" > junit.toml""",
    "cargo nextest run --workspace --no-fail-fast --profile ratchet"
    ' --tool-config-file "ratchet:$PWD/junit.toml"',
]


def runners(files: Files) -> Iterator[Proposal]:
    yield from _go(files)
    yield from _jvm(files)
    yield from _cargo(files)


def _go(files: Files) -> Iterator[Proposal]:
    modules = files.packages("go.mod")
    for folder in modules:
        tests = [p for p in files.below(folder, r"_test\.go$") if owner(p, modules) == folder]
        if not all(map(side_folder, tests)):
            yield Proposal(
                "go", "go", folder, tests, Install("built by Go", programs=["go"]), ["go test ./..."]
            )


def _jvm(files: Files) -> Iterator[Proposal]:
    maven = _outermost(files.packages("pom.xml"))
    for folder in dict.fromkeys([*maven, *_outermost(files.packages(*_GRADLE_FILES))]):
        tool, program, arguments, reports = _MAVEN if folder in maven else _GRADLE
        if tests := files.below(folder, _JVM_TESTS):
            has_wrapper = join(folder, f"{program}w") in files
            install = Install(f"built by {tool}", programs=["java" if has_wrapper else program])
            run = f"./{program}w {arguments}" if has_wrapper else f"{program} {arguments}"
            yield Proposal(tool.lower(), "junit", folder, tests, install, [run], [reports])


def _cargo(files: Files) -> Iterator[Proposal]:
    for folder in _outermost(files.packages("Cargo.toml")):
        if tests := [path for path in files.below(folder, r"\.rs$") if "test]" in files.text(path)]:
            install = Install("built by Cargo", programs=["cargo", "cargo-nextest"])
            yield Proposal("nextest", "junit", folder, tests, install, _NEXTEST)


def _outermost(folders: list[str]) -> list[str]:
    """A build covers the modules below it."""
    return [folder for folder in folders if sum(above in folders for above in upwards(folder)) == 1]
