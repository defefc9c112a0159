"""Which column of an edge table is which."""

import re
from collections.abc import Sequence
from itertools import groupby

from swarmscope.errors import InputError, suggest
from swarmscope.importers.rows import PLACEHOLDER

ROLES = {
    "source": "source sender from src caller u node1 speaker author agent",
    "target": "target recipient receiver to dst dest destination tgt callee addressee v node2",
    "time": "timestamp time datetime date_time created_at sent_at date ts t",
    "run": "run trial session conversation episode trace",
    "round": "round",
    "weight": "weight count messages n",
    "text": "text content message body",
    "model": "model",
    "input_tokens": "input_tokens prompt_tokens tokens_in tokens total_tokens",
    "output_tokens": "output_tokens completion_tokens tokens_out",
    "cost_usd": "cost_usd cost usd",
}
"""Each role's usual names, the likeliest first."""
_WEAK = {"speaker", "author", "agent"}
_NUMBER = re.compile(r"[-+]?[0-9.,]+([eE][-+]?[0-9]+)?")
_MOMENT = re.compile(r"[0-9]{9,19}(\.[0-9]*)?|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}.*")
Top = Sequence[tuple[int, list[str]]]
Layout = tuple[dict[str, int], int]
"""Each role's column, and the number of title and header rows above the data."""


def names_both_ends(names: Sequence[str]) -> bool:
    return all(matching(role, names) for role in ("source", "target"))


def layout(top: Top, columns: str | None, source: object) -> Layout:
    """Find each role's column from a table's first rows and the value of `--columns`.

    That value can be `source=boss,target=minion`, `boss,minion` or `target,source,weight`.
    """
    header = next((at for at, (_, cells) in enumerate(top[:30]) if names_both_ends(cells)), None)
    given = _given(columns, top, source) if columns else {}
    if named := {name.lower() for name in given.values() if name and not name.isdecimal()}:
        header = max(range(len(top[:30])), key=lambda at: len(named & {*_lowered(top[at][1])}))
    if header is None:
        roles = {} if given.keys() >= {"source", "target"} else _unlabelled(top, source)
        skipped = _is_a_header([cells for _, cells in top], strictly=True) if given else 0
        return _with(roles, given, [], len(top[0][1]), source), int(skipped)
    line, names = top[header]
    roles = {}
    for role in ROLES.keys() - given.keys():
        found = [at for at in matching(role, names) if names[at].strip().lower() not in named]
        sure = [names[at] for at in found if _word(names[at]) not in _WEAK]
        if role in ("source", "target") and len(sure) > 1:
            raise InputError(
                f"{source}, line {line}: both '{sure[0]}' and '{sure[1]}' could be the {role}. "
                f"Settle it with --columns {role}={sure[0]}."
            )
        roles |= {role: found[0]} if found else {}
    date_and_time = {"date", "time"} <= {*_lowered(names)}
    if date_and_time and "time" in roles and _word(names[roles["time"]]) == "time":
        roles["date"] = _lowered(names).index("date")
    both_sides = roles.keys() >= {"input_tokens", "output_tokens"}
    if both_sides and _word(names[roles["input_tokens"]]) in ("tokens", "total_tokens"):
        roles["total_tokens"] = roles.pop("input_tokens")
    return _with(roles, given, names, len(names), source), header + 1


def likely_run(top: Top, roles: dict[str, int]) -> str | None:
    """An unused column of ids, each on several rows in a row. `top` starts with the header."""
    (_, names), *rows = top
    for at, name in enumerate(names):
        if at not in roles.values() and re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", name):
            ids = [cells[at] for _, cells in rows if at < len(cells)]
            if 1 < len([*groupby(ids)]) <= len(ids) / 2:
                return name[:60]
    return None


def _word(name: str) -> str:
    """'From Agent', 'fromAgent', 'from_agent_id' and 'From (name)' are all 'from'."""
    words = re.sub(r"\(.*\)", "", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:60])).lower()
    joined = re.sub(r"[\W_]+", "_", words).strip("_")
    return re.sub(r"(?<=.)(_(agent|node|user))?(_(id|name|number|no))?$", "", joined)


def _lowered(names: Sequence[str]) -> list[str]:
    return [name.strip().lower() for name in names]


def matching(role: str, names: Sequence[str]) -> list[int]:
    words = [_word(name) for name in names]
    return [at for usual in ROLES[role].split() for at, word in enumerate(words) if word == usual]


def _given(columns: str, top: Top, source: object) -> dict[str, str]:
    parts = [part.strip() for part in columns.split(",")]
    are_titles = any({*_lowered(parts)} <= {*_lowered(cells)} for _, cells in top[:30])
    if all("=" in part for part in parts):
        pairs = (part.partition("=") for part in parts)
        given = {role.strip().lower(): name.strip() for role, _, name in pairs}
    elif are_titles or all(map(str.isdecimal, parts)):
        given = dict(zip(("source", "target", "time"), parts, strict=False))
    else:
        usual = {word: role for role, words in ROLES.items() for word in words.split()}
        given = {
            usual.get(part.lower(), part): str(at)
            for at, part in enumerate(parts, 1)
            if part.strip("-_")
        }
    if unknown := [role for role in given if role not in ROLES]:
        raise InputError(
            f"{source}: --columns names '{unknown[0]}', which is neither a role nor a column. "
            f"{suggest(unknown[0], ROLES)}"
        )
    return given


def _with(
    roles: dict[str, int], given: dict[str, str], names: Sequence[str], width: int, source: object
) -> dict[str, int]:
    """Override `roles` with what `--columns` gave. An empty name, as in `time=`, drops a role."""
    for role, name in given.items():
        roles.pop(role, None)
        if name.lower() in _lowered(names):
            roles[role] = _lowered(names).index(name.lower())
        elif name.isdecimal() and 0 < int(name) <= width:
            roles[role] = int(name) - 1
        elif name:
            hint = suggest(name, names) if names else f"They are numbered 1 to {width}."
            raise InputError(f"{source}: has no column '{name}'. {hint}")
    if not roles.keys() >= {"source", "target"} or roles["source"] == roles["target"]:
        raise InputError(
            f"{source}: needs a source and a target column. Give --columns source=A,target=B."
        )
    return roles


def _unlabelled(top: Top, source: object) -> dict[str, int]:
    """Without a header, take two names and a time. Other columns are ambiguous, so are ignored."""
    rows, (line, first) = [cells for _, cells in top], top[0]
    advice = (
        "Give --columns source=A,target=B, by name or number, or --format if it is another log."
    )
    if len({len(cells) for cells in rows}) > 1 or not 2 <= len(first) <= 6 or _is_prose(rows):
        raise InputError(f"{source}: is in no known format, and is not a table of edges. {advice}")
    if _is_a_header(rows):
        raise InputError(
            f"{source}, line {line}: does not name a source and a target column. {advice}"
        )
    columns = enumerate(zip(*rows, strict=True))
    dated = [at for at, cells in columns if all(_MOMENT.fullmatch(c.strip()) for c in cells)]
    only_one = len(first) > 2 and len(dated) == 1
    clock = [at for at in dated if at > 1 or only_one]
    ends = [at for at in range(len(first)) if at not in clock[:1]]
    return {"source": ends[0], "target": ends[1]} | ({"time": clock[0]} if clock else {})


def _is_prose(rows: list[list[str]]) -> bool:
    worded = any(
        not _NUMBER.fullmatch(c) and not _MOMENT.fullmatch(c) for row in rows for c in row[2:]
    )
    sources, targets = ({row[end] for row in rows} for end in (0, 1))
    return worded and len(rows[0]) > 3 and not sources & targets and len(sources) == len(rows)


def _is_a_header(rows: list[list[str]], strictly: bool = False) -> bool:
    """Whether the first row has words above numbers, or names that no later row repeats."""
    first, *rest = ([cell.strip() for cell in row] for row in rows)
    for name, *column in zip(first, *rest, strict=False):
        known = [cell for cell in column if not re.match(PLACEHOLDER, cell)]
        is_a_word = not (_NUMBER.fullmatch(name) or re.match(PLACEHOLDER, name))
        if is_a_word and known and all(map(_NUMBER.fullmatch, known)):
            return True
    later = [name for row in rest for name in row[:2]]
    fresh = not {*first[:2]} & {*later} and not any(map(_NUMBER.fullmatch, first[:2]))
    roles = any(len(first[at]) > 1 for role in ROLES for at in matching(role, first))
    return fresh and (roles or (not strictly and len(later) >= 3 * len({*later}) > 0))
