"""Reading code tables, past coding and lists of codes, as they are published and exported."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.io.columns import find_column, fold_name, missing_column
from spacy_cner.io.rows import HEAD, Nested, Row, Table, Unusable
from spacy_cner.io.tables import load_tables
from spacy_cner.linking.codes import MAX_LENGTH, Concept
from spacy_cner.linking.words import folded, key_of

type Notify = Callable[[str], object]

_CODE = re.compile(r"(?=.*\d)[a-z\d][a-z\d.+*†/_ -]*", re.IGNORECASE)
_CODE_AND_NAME = re.compile(r"\s*([\w.+*†/-]+)\s+(\S.*)", re.ASCII | re.DOTALL)
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_CODE_HEADER = re.compile(r".*(?:code|编码|代码|編碼|代碼).{0,8}|icd.{0,6}|id")
_NAME_HEADER = re.compile(r".*(?:name|名称|名稱|通用名).{0,8}")
_ALIAS_HEADER = re.compile(r"商品名称?|别名|同义词|alias(?:es)?|synonyms?|brand(?:_?name)?")
_ANSWER_HEADER = re.compile(r".*(?:code|name|answer|result|编码|代码|名称|标准词|标准诊断)s?")
_MENTION_HEADER = re.compile(r"text|mention|原始.*|原词|.*(?:医生|医师|临床)诊断.*")


class Omissions:
    """Counts the rows of a file that could not be used as they are, by cause."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, cause: str, place: str) -> None:
        self._places[cause].append(place)

    def report(self, notify: Notify) -> None:
        for cause, places in self._places.items():
            shown = ", ".join(places[:5]) + (", ..." if len(places) > 5 else "")
            notify(f"{self._path}: {cause}: {len(places):,} ({shown}).")


def code_keys(code: str) -> list[str]:
    """A code as it is compared, and then its dagger part if it has an asterisk part too."""
    key = "".join(folded(code).split()).replace("†", "+").lstrip("\ufeff").rstrip("+")
    return list(dict.fromkeys([key, key.partition("+")[0]]))


def _cell(row: Row, column: int) -> str:
    cell = row.cells[column] if column < len(row.cells) else ""
    return "" if type(cell) is Unusable else cell.strip()


def _is_code(cell: str) -> bool:
    return len(cell) <= MAX_LENGTH and bool(_CODE.fullmatch(folded(cell).strip()))


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    """The filled cells of each column."""
    columns: list[list[str]] = [[] for _ in range(max(len(row.cells) for row in rows))]
    for row in rows:
        for column, cell in zip(columns, row.cells, strict=False):
            if cell.strip():
                column.append(cell.strip())
    return columns


def _mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    sample = cells[:: len(cells) // 500 + 1]
    return 2 * sum(bool(test(cell)) for cell in sample) >= len(sample) > 0


def _headed(header: Row | None, pattern: re.Pattern[str]) -> list[int]:
    cells = header.cells if header else []
    return [i for i, cell in enumerate(cells) if pattern.fullmatch(fold_name(cell[:MAX_LENGTH]))]


def _header_with(rows: Sequence[Row], names: Iterable[str | None], where: str) -> Row | None:
    """The row that has the columns that the user named, if any were."""
    header = None
    for name in filter(None, names):
        found = (row for row in rows[:HEAD] if find_column(row.cells, name, where) is not None)
        if (header := max(found, key=lambda row: row.filled > 1, default=None)) is None:
            raise missing_column(where, name, ())
    return header


def _named(header: Row | None, name: str | None, where: str) -> int | None:
    return find_column(header.cells, name, where) if header and name else None


def _below(header: Row | None, rows: list[Row]) -> list[Row]:
    if header is None:
        return rows
    return [row for row in rows[rows.index(header) + 1 :] if row.cells != header.cells]


def _parted(table: Table) -> list[Row]:
    """The rows, cut at the first space if that is what parts a code from its name."""
    rows = list(table.rows)

    def is_spaced(cell: str) -> bool:
        found = _CODE_AND_NAME.fullmatch(cell.replace("\u3000", " "))
        return bool(found and _is_code(found[1]) and _CHINESE.search(found[2]))

    if not table.separator or not _mostly(is_spaced, [row.cells[0] for row in rows]):
        return rows
    return [row._replace(cells=table.separator.join(row.cells).split(None, 1)) for row in rows]


def _sheets[T](
    path: Path, encoding: str | None, notify: Notify, read: Callable[[Table], list[T]]
) -> Iterator[T]:
    """What `read` finds in each sheet. One with nothing in it, such as a cover, is named."""
    tables = load_tables(path, encoding, notify)
    found = []
    for table in tables:
        try:
            found.append(read(table))
        except _NoColumns as error:
            if not any(found) and table is tables[-1]:
                raise
            notify(f"Left out sheet {table.number}. {error}")
    if not any(found):
        raise CnerError(f"{path} has no rows that can be used.")
    return (item for items in found for item in items)


class _NoColumns(CnerError):
    """A sheet lacks the columns."""


def _code_column(header: Row | None, columns: list[list[str]], where: str) -> int:
    """Of the columns of codes, the finest. Others hold chapters, categories or row numbers."""
    found = [i for i in _headed(header, _CODE_HEADER) if i < len(columns) and columns[i]]
    found = found or [i for i, cells in enumerate(columns) if _mostly(_is_code, cells)]
    found = [i for i in found if not _mostly(str.isdecimal, columns[i])] or found
    sizes = {i: len(set(columns[i])) for i in found}
    finest = [i for i in found if sizes[i] > 0.8 * max(sizes.values())]
    if not finest:
        raise _NoColumns(f"{where} has no column of codes. Name it with --code.")
    if len(finest) > 1:
        numbers = " and ".join(str(i + 1) for i in finest)
        raise CnerError(f"{where} has codes in columns {numbers}. Choose with --code and --name.")
    return finest[0]


def _name_column(header: Row | None, columns: list[list[str]], code: int, where: str) -> int:
    """Of the columns with about a name for each code, the nearest after the code, or before it."""
    others = [i for i, cells in enumerate(columns) if i != code and cells]
    others = [i for i in others if i not in _headed(header, _ALIAS_HEADER)] or others
    found = [i for i in _headed(header, _NAME_HEADER) if i in others]
    found = found or [i for i in others if _mostly(_CHINESE.search, columns[i])]
    if not found:
        raise _NoColumns(f"{where} has no column of names. Name it with --name.")
    sizes = {i: len(set(columns[i])) for i in found}
    finest = (i for i in found if sizes[i] > 0.8 * max(sizes.values()))
    return min(finest, key=lambda i: (i < code, abs(i - code)))


def read_concepts(
    path: Path,
    *,
    code: str | None = None,
    name: str | None = None,
    encoding: str | None = None,
    notify: Notify = lambda message: None,
) -> list[Concept]:
    """A table's codes and names. `code` and `name` choose columns, where the content does not."""
    omissions, where = Omissions(path), str(path)
    seen: set[str] = set()

    def is_header(row: Row) -> bool:
        named = _headed(row, _CODE_HEADER) + _headed(row, _NAME_HEADER)
        return (
            bool(named)
            and row.filled > 1
            and not _is_code(row.cells[named[0]].lower().replace("icd", "*"))
        )

    def read(table: Table) -> list[Concept]:
        rows = _parted(table)
        first = next((i for i, row in enumerate(rows) if any(map(_is_code, row.cells))), HEAD)
        header = _header_with(rows, (code, name), where)
        header = header or next(filter(is_header, rows[: first + 1]), None)
        if not (rows := _below(header, rows)):
            return []
        columns = _columns(rows)
        if (codes := _named(header, code, where)) is None:
            codes = _code_column(header, columns, where)
        if (names := _named(header, name, where)) is None:
            names = _name_column(header, columns, codes, where)
        asterisks = _named(header, "附加编码", where)
        widths = Counter(len(row.cells) for row in rows)
        width = len(header.cells) if header else min(w for w in widths if w > max(codes, names))
        concepts = []
        for row in rows:
            place, text = table.place(row), _cell(row, names)
            if table.separator and any(map(str.strip, row.cells[width:])):  # an unquoted comma
                if names != width - 1:
                    raise CnerError(f"{where}, {place} has more cells than the other rows.")
                text = table.separator.join(row.cells[names:]).strip()
            value = _cell(row, codes)
            if asterisks not in (None, codes) and (asterisk := _cell(row, asterisks or 0)):
                value = f"{value.rstrip('+†')}+{asterisk}" if value else asterisk
            if not value or not (header or _is_code(value)):
                omissions.add("rows left out for having no code", place)
            elif not key_of(text):
                omissions.add("rows left out for having no name", place)
            elif len(text) > MAX_LENGTH:
                omissions.add(f"rows left out for a name of over {MAX_LENGTH} characters", place)
            else:
                if value in seen:
                    omissions.add("rows that repeat a code, kept as its other names", place)
                seen.add(value)
                cells = (_cell(row, i) for i in _headed(header, _ALIAS_HEADER) if i != names)
                aliases = (alias for cell in cells for alias in re.split(r"##|[、;；|]", cell))
                concepts += [Concept(value, n.strip()) for n in (text, *aliases) if key_of(n)]
        return concepts

    try:
        return list(dict.fromkeys(_sheets(path, encoding, notify, read)))
    finally:
        omissions.report(notify)


def read_codes(path: Path, encoding: str | None = None) -> set[str]:
    """Every cell of a file that is a code or begins with one, in the form of `code_keys`."""
    rows = (row for table in load_tables(path, encoding) for row in table.rows)
    words = (cell.split()[0] for row in rows for cell in row.cells if cell.strip())
    codes = {code_keys(word)[0] for word in words}
    if any(_is_code(code) and not code.isdecimal() for code in codes):
        return {code for code in codes if not code.isdecimal()}  # Those are row numbers.
    return codes


def read_pairs(
    path: Path,
    resolve: Callable[[str], Concept | None],
    *,
    text: str | None = None,
    answer: str | None = None,
    encoding: str | None = None,
    notify: Notify = lambda message: None,
) -> list[tuple[str, list[Concept]]]:
    """What doctors wrote, with the concepts that `resolve` finds for its names or codes."""
    omissions, where = Omissions(path), str(path)

    def answers_in(cell: str) -> list[str]:
        listed = json.loads(cell) if type(cell) is Nested else cell.split("##")
        return [str(each) for each in listed if str(each).strip()]

    def known(row: Row, column: int) -> bool:
        return column < len(row.cells) and any(map(resolve, answers_in(row.cells[column])))

    def read(table: Table) -> list[tuple[str, list[Concept]]]:
        rows = list(table.rows)
        first = next(
            (i for i, r in enumerate(rows) if any(known(r, c) for c in range(len(r.cells)))), HEAD
        )
        titles = (r for r in rows[:first] if r.filled > 1 and _headed(r, _ANSWER_HEADER))
        header = _header_with(rows, (text, answer), where) or next(titles, None)
        if not (rows := _below(header, rows)):
            return []
        columns, sample = _columns(rows), rows[:: len(rows) // 500 + 1]
        texts = _named(header, text, where)
        if texts is None and len(headed := _headed(header, _MENTION_HEADER)) == 1:
            (texts,) = headed
        hits = {c: sum(known(row, c) for row in sample) for c in range(len(columns)) if c != texts}
        # Of a name and a code, the code says more.
        best = max(hits, key=lambda c: (hits[c], _mostly(_is_code, columns[c]), c), default=0)
        answers = best if (named := _named(header, answer, where)) is None else named
        if not hits.get(answers):
            raise _NoColumns(f"{where} has no column of the table's names or codes.")
        if texts is None:
            found = [c for c in hits if c != answers and _mostly(_CHINESE.search, columns[c])]
            found = [c for c in found if hits[c] < hits[answers]] or found
            if len(found) != 1:
                advice = "Give it a header, and name it with --text."
                raise CnerError(f"{where}: which column did the doctors write? {advice}")
            (texts,) = found
        pairs = []
        for row in rows:
            place, mention = table.place(row), _cell(row, texts)
            concepts = [resolve(each) for each in answers_in((row.cells[answers:] or [""])[0])]
            if not key_of(mention) or len(mention) > MAX_LENGTH:
                omissions.add(f"pairs left out for no text, or over {MAX_LENGTH} characters", place)
            elif not any(concepts):
                omissions.add("pairs left out for having no answer that is in the table", place)
            else:
                if not all(concepts):
                    omissions.add("pairs kept without an answer that is not in the table", place)
                pairs.append((mention, list(filter(None, concepts))))
        return pairs

    try:
        return list(_sheets(path, encoding, notify, read))
    finally:
        omissions.report(notify)
