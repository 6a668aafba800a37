"""Finding the pipelines of a bash command. It reads the structure only, and expands nothing."""

import re

import msgspec

_BLANKS = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|\((?!\()|[;|)\n]")
_REDIRECTION = re.compile(r"<<<|&>|[<>][&|]")
_HEREDOC = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|()<>])+)""")
_OPAQUE = re.compile(r"(?s)\\.|`(?:\\.|[^`\\])*`|\$\$")
_SINGLE_QUOTED = re.compile(r"(?s)'[^']*'|\$'(?:\\.|[^'\\])*'")
_STATUS = re.compile(r"\$\{?(?:\?|PIPESTATUS)")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|time|command|sudo|env", re.DOTALL)
_SEPARATORS = ("\n", ";", "&", "&&", "||")
_PIPES = ("|", "|&")


class BadSyntax(Exception):
    """Text that bash will refuse too, or a rare form that is not read here."""


class Pipeline(msgspec.Struct):
    """Commands joined by `|`, or a single one. `start` lies after a `!`. A compound command has no name."""

    start: int
    end: int
    programs: list[str]
    is_negated: bool
    followed_by: str


class Script(msgspec.Struct):
    """What the shell rule needs to know of a command. Nothing acts on the status of its `lost_negations`.

    `chains` are its statements of the form `a && b`, with no `||` in them.
    """

    pipelines: list[Pipeline] = []
    chains: list[list[Pipeline]] = []
    lost_negations: list[Pipeline] = []
    has_several_lines: bool = False
    reads_status: bool = False


def parse(text: str) -> Script:
    parser = _Parser(text)
    parser.sequence("")
    return parser.script


class _Parser:
    """A recursive descent with one token of look-ahead. The token is empty at the end of the text.

    The methods that read commands return the negated pipelines whose status becomes that of what they read.
    """

    def __init__(self, text: str) -> None:
        self.script = Script()
        self._text = text
        self._token, self._start, self._at, self._previous_end = "\n", 0, 0, 0
        self._heredocs: list[re.Match[str]] = []

    def sequence(self, *closers: str) -> list[Pipeline]:
        """Reads the commands from after the current token up to one of the closers."""
        negations: list[Pipeline] = []
        statement: list[Pipeline] = []
        self._advance()
        while True:
            separators = []
            while self._token in _SEPARATORS:
                separators.append(self._advance())
            is_chained = separators[:1] in (["&&"], ["||"])
            if "\n" in separators and not is_chained and self._token and self.script.pipelines:
                self.script.has_several_lines = True
            if not is_chained:
                if {pipeline.followed_by for pipeline in statement[:-1]} == {"&&"}:
                    self.script.chains.append(statement)
                statement = []
            if self._token in closers:
                return negations
            if not is_chained:
                self.script.lost_negations += negations
            negations = self._pipeline()
            statement.append(self.script.pipelines[-1])

    def _pipeline(self) -> list[Pipeline]:
        is_negated = self._token == "!" and bool(self._advance())
        start, programs = self._start, []
        while True:
            program, negations = self._command()
            programs.append(program)
            if self._token not in _PIPES:
                break
            self._advance()
            self._skip_newlines()
        pipeline = Pipeline(start, self._previous_end, programs, is_negated, self._token)
        self.script.pipelines.append(pipeline)
        return [pipeline] if is_negated else negations if len(programs) == 1 else []

    def _command(self) -> tuple[str, list[Pipeline]]:
        negations = self._compound(self._token)
        if negations is not None:
            self._advance()
            self._words()
            return "", negations
        if self._token == "function":
            self._advance()
            words = [self._advance()]
        elif not (words := self._words()):
            raise BadSyntax
        elif self._token != "(":
            return next((word for word in words if not _BEFORE_PROGRAM.fullmatch(word)), ""), []
        if self._token == "(":
            self._skip_to(")")
            self._advance()
        self._skip_newlines()
        # A function's status is its last command's, and the shell does stop for a call that fails.
        self._command()
        return "", []

    def _compound(self, opener: str) -> list[Pipeline] | None:
        """Reads up to the closing word of a compound command. None when none starts here."""
        negations: list[Pipeline] = []
        match opener:
            case "(":
                self.sequence(")")
            case "{":
                negations = self.sequence("}")
            case "[[":
                self._skip_to("]]")
            case "if":
                while self._token != "fi":
                    if self._token != "else":
                        self.sequence("then")
                    negations += self.sequence("elif", "else", "fi")
            case "while" | "until":
                self.sequence("do")
                self.script.lost_negations += self.sequence("done")
            case "for" | "select":
                self._skip_to("do")
                self.script.lost_negations += self.sequence("done")
            case "case":
                self._skip_to("in")
                while self._token != "esac":
                    self._advance()
                    self._skip_newlines()
                    if self._token != "esac":
                        self._skip_to(")")
                        negations += self.sequence(";;", ";&", ";;&", "esac")
            case _:
                return None
        return negations

    def _words(self) -> list[str]:
        words = []
        while self._token and not _OPERATOR.fullmatch(self._token):
            words.append(self._advance())
        return words

    def _skip_to(self, token: str) -> None:
        while self._token != token:
            if not self._advance():
                raise BadSyntax

    def _skip_newlines(self) -> None:
        while self._token == "\n":
            self._advance()

    def _advance(self) -> str:
        """Moves to the next token, and returns the one that it leaves."""
        left, previous_end = self._token, self._at
        self._take(_BLANKS)
        start = self._at
        if not self._take(_OPERATOR):
            self._word()
        self._token, self._start, self._previous_end = self._text[start : self._at], start, previous_end
        if self._token == "\n":
            self._heredoc_bodies()
        return left

    def _word(self) -> None:
        start = self._at
        while self._at < len(self._text):
            if self._take(_REDIRECTION):
                continue
            if heredoc := self._take(_HEREDOC):
                self._heredocs.append(heredoc)
            elif self._is_at("<(", ">("):
                self._substitution()
            elif self._is_at("((") or (self._is_at("(") and self._text[start : self._at][-1:] in "=?*+@"):
                # Arithmetic, an array, or an extended glob.
                self._at += 1
                self._enclosed(")")
            elif self._text[self._at] in " \t\n;&|()":
                return
            else:
                self._piece()

    def _piece(self, *, in_double_quotes: bool = False) -> None:
        """Moves past one character of a word, or past the quotation or expansion that starts with it."""
        if _STATUS.match(self._text, self._at):
            self.script.reads_status = True
        if self._take(_OPAQUE) or (not in_double_quotes and self._take(_SINGLE_QUOTED)):
            return
        if self._is_at("$(") and not self._is_at("$(("):
            self._substitution()
        elif self._is_at("${", "$("):
            self._at += 2
            self._enclosed("}" if self._text[self._at - 1] == "{" else ")")
        else:
            self._at += 1
            if self._text[self._at - 1] == '"':
                self._enclosed('"')

    def _enclosed(self, closer: str) -> None:
        while not self._is_at(closer):
            if self._at >= len(self._text):
                raise BadSyntax
            if closer == ")" and self._is_at("("):
                self._at += 1
                self._enclosed(")")
            else:
                self._piece(in_double_quotes=closer == '"')
        self._at += 1

    def _substitution(self) -> None:
        self._at += 2
        self.sequence(")")

    def _heredoc_bodies(self) -> None:
        for heredoc in self._heredocs:
            delimiter = re.sub(r"""['"\\]""", "", heredoc[2])
            indent = "\t*" if heredoc[1] else ""
            body = self._take(re.compile(rf"(?ms).*?^{indent}{re.escape(delimiter)}$\n?|.*"))
            if body and delimiter == heredoc[2] and re.search(rf"(?<!\\){_STATUS.pattern}", body[0]):
                self.script.reads_status = True
        self._heredocs = []

    def _is_at(self, *prefixes: str) -> bool:
        return self._text.startswith(prefixes, self._at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found
