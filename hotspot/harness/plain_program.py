"""Takes the harness out of a lowered program. What is left reads as a person would write it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .java_members import Member, members_in, needed_by
from .javac import harness_sources

POLL = "poll"
_OF_THE_HARNESS = ("UnderTest", "reset", "run", "describe")
_NOT_TO_COPY = ("CheckedProgram", "Outcome")
_REWRITES = (
    (r" apart\(\);", ""),
    (r"= \(\S+\) place\((new .*)\);", r"= \1;"),
    (r"\bUnderTest\.", ""),
    (r" (implements|extends) Outcome\.\w+(?= \{)", ""),
    (r"Outcome\.(Part|Value), |, Outcome\.(Part|Value)", ""),
    (r"new Carrier\(\) \{ void work\(\) throws Exception \{ (.*) \} \}\.carry\(\);", r"\1"),
    (r"CheckedProgram\.poll\(", f"{POLL}("),
    (r"^(\s*)CheckedProgram\.saw\(\((.*)\) != null\);", r"\1\2;"),
    (r"= CheckedProgram\.saw\((.*)\);", r"= \1 ? 1 : 0;"),
    (r"CheckedProgram\.saw\((.*?)( != null)?\);", r"\1;"),
    (r"Elements\.repeat\(([\w$]+), new [\w$]+\[\] \{([^,]*)\}\);", r"Arrays.fill(\1, \2);"),
)
_LITERAL = r"-?[\d.]+(?:e[+-]?\d+)?[Lf]?|null|false|true"
_ZERO = r"(?:0L?|0\.0f?|null|false)"


class NotPlain(Exception):
    """The program cannot do without the harness."""


class PlainProgram(NamedTuple):
    declarations: list[Member]  # its classes and statics
    methods: list[Member]
    helpers: list[Member]
    reset: list[str]  # statements that make the heap for `input`
    call: str  # of the entry
    result_type: str
    reads_referents: bool  # then the collector has a say in its outcome
    yields: bool = False  # so it is meant for a virtual thread

    def with_late_declarations(self) -> PlainProgram:
        """Returns it with fewer lines, and with bytecode that differs a little. That is enough to hide some bugs."""
        return self._replace(methods=list(map(_with_late_declarations, self.methods)))


def plain_program(lowered: Sequence[str], entry: str) -> PlainProgram:
    """`lowered` holds the lines that the lowering wrote for the class, which has the name of the test."""
    (whole,) = members_in(map(_rewritten, _with_entry_named_test(lowered, entry)))
    parts = members_in(whole.body)
    harness = {part.name: part for part in parts if part.name in _OF_THE_HARNESS}
    declarations = [_without_describe(part) for part in parts if part.name not in (*_OF_THE_HARNESS, whole.name)]
    under_test = members_in(harness["UnderTest"].body)
    declarations += [member for member in under_test if not member.is_method]
    methods = [_tidied(member) for member in under_test if member.is_method]
    (statement,) = harness["run"].body
    call = re.sub(r'^outcome\.add\("[^"]*", (.*)\)$', r"\1", statement.removesuffix(";"))
    result_type = next((each.lines[0].split()[1] for each in methods if call.startswith(f"{each.name}(")), "int")
    declarations, reset = _with_constants_folded(declarations, methods, harness["reset"].body)
    users = [*methods, Member((*reset, call))]
    declarations = needed_by(users, declarations)
    helpers = _helpers([*users, *declarations])
    helpers += [Member((f"static void {POLL}() {{ }}",))] if any(user.calls(POLL) for user in users) else []
    return PlainProgram(
        [_unqualified(each) for each in (*(each for each in helpers if not each.is_method), *declarations)],
        [_unqualified(each) for each in methods],
        [_unqualified(each) for each in helpers if each.is_method],
        list(_unqualified(Member(tuple(reset))).lines),
        call,
        result_type,
        any("CheckedProgram.saw(" in line for line in lowered),
        any("new Carrier()" in line for line in lowered),
    )


def _with_entry_named_test(lines: Sequence[str], entry: str) -> Iterable[str]:
    is_free = entry == "main" and not any(re.search(r"\btest\(", line) for line in lines)
    return (re.sub(r"\bmain\(", "test(", line) for line in lines) if is_free else lines


def _rewritten(line: str) -> str:
    for pattern, replacement in _REWRITES:
        line = re.sub(pattern, replacement, line)
    return line


def _without_describe(declaration: Member) -> Member:
    """A class that has only fields fits a line."""
    if not declaration.is_class or len(declaration.lines) == 1:
        return declaration
    members = [member for member in members_in(declaration.body) if member.name != "describe"]
    head, body = declaration.lines[0], [line for member in members for line in member.lines]
    line = " ".join((head, *body, "}"))
    if len(line) < 100 and len(body) == len(members):
        return Member((line,))
    return Member((head, *(f"    {line}" for line in body), "}"))


def _tidied(method: Member) -> Member:
    """Puts an `if` with one statement on one line, and an empty block too."""
    text = re.sub(r"(?m)^( *)(if \(.*\)) \{\n +([^{}\n]*;)\n\1\}$", r"\1\2 \3", method.text)
    return Member(tuple(re.sub(r"\{\n +\}", "{ }", text).splitlines()))


def _with_late_declarations(method: Member) -> Member:
    """Declares each local where it is first assigned, if all its uses are in that scope."""
    text = method.text
    for line, type_, name in re.findall(rf"(?m)^(    (\S+) ([\w$]+) = {_ZERO};\n)", text):
        head, _, rest = text.partition(line)
        word = rf"(?<![\w$.]){re.escape(name)}(?![\w$])"
        first = re.search(rf"(?m)^( +)(for \()?({word}) = ([^;]*);", rest)
        if not first or re.search(word, rest[: first.start()] + first[4]):
            continue
        # Its scope ends with the loop that it counts, or else with the block around it.
        end = re.search(rf"\n{first[1] if first[2] else first[1][4:]}\}}", rest[first.start() :])
        if end and not re.search(word, rest[first.start() + end.end() :]):
            text = f"{head}{rest[: first.start(3)]}{type_} {rest[first.start(3) :]}"
    return Member(tuple(text.splitlines()))


def _with_constants_folded(
    declarations: list[Member], methods: list[Member], reset: list[str]
) -> tuple[list[Member], list[str]]:
    """A static that nothing else writes gets its value where it is declared."""
    text = "\n".join([*(member.text for member in (*declarations, *methods)), *reset])
    values = {
        match[1]: match[2]
        for match in (re.fullmatch(rf"([\w$]+) = ({_LITERAL});", line) for line in reset)
        if match and len(re.findall(rf'(?<![\w$.]){re.escape(match[1])}( =[^=]|")', text)) == 1
    }
    folded = [
        Member((f"{each.text.removesuffix(';')} = {values[each.name]};",)) if each.name in values else each
        for each in declarations
    ]
    return folded, [line for line in reset if line.partition(" = ")[0] not in values]


def _helpers(users: Sequence[Member]) -> list[Member]:
    """Returns the static members of the harness's small classes that the program uses, such as Handles.field."""
    helpers: list[Member] = []
    for name, source in harness_sources().items():
        used = re.findall(rf"(?<![\w$.]){name}\.([\w$]+\(?)", "\n".join(user.text for user in users))
        if used and name in _NOT_TO_COPY:
            raise NotPlain(f"it needs {name}")
        if used:
            klass = next(member for member in members_in(source.splitlines()) if member.is_class)
            helpers += map(_with_short_handlers, needed_by([Member(tuple(used))], members_in(klass.body)))
    return list(dict.fromkeys((*_helpers(helpers), *helpers))) if helpers else []


def _with_short_handlers(helper: Member) -> Member:
    return Member(tuple(re.sub(r"(catch \(.*\) \{)\n +(.*;)\n +\}", r"\1 \2 }", helper.text).splitlines()))


def _unqualified(member: Member) -> Member:
    owner = rf"(?<![\w$.])({'|'.join(harness_sources())})\."
    return Member(tuple(re.sub(owner, "", line) for line in member.lines))
