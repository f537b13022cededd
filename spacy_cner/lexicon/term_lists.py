"""Term lists as people save them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.io.rows import Table
from spacy_cner.io.tables import load_tables
from spacy_cner.text.label_names import CCKS_LABELS

MAX_LINE_CHARACTERS = 10_000
# A column with more distinct values than this holds synonyms or notes, not labels.
MAX_LABELS = 50
_TERM_HEADING = re.compile(
    r"(\w+[ _])?(terms?|words?|names?|entity|mention|text)|.{0,6}(术语|名称)|词|词语|词条|实体",
    re.I,
)
_LABEL_HEADING = re.compile(
    r"(\w+[ _])?(labels?|type|category|tag|class)|.{0,2}(标签|类型|类别)", re.I
)
_OTHER_HEADING = re.compile(r"(\w+[ _])?(code|id|freq|frequency|count)|.{0,6}编码|序号|词频", re.I)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?%?", re.I)
_CODE = re.compile(r"[A-Z]{0,2}\d\d[\dA-Z.+*†/ -]*", re.I)
_CHINESE = re.compile("[\u3400-\u9fff]")
_MARKER = re.compile(r"[A-Z]{2}[1-9]\d\d?", re.I)
_BREAK = re.compile(r"[\t\r\n]+")
_KNOWN_LABELS = {*CCKS_LABELS.values(), "疾病和诊断", "解剖部位", "药物", "手术"}


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces part columns: "CA 125" and "维生素 C" are terms, and "糖尿病 120" is a row."""
    rows = [line.split() for line in lines if _CHINESE.search(line)]
    spaced = [
        len(row) > 1 and bool(_CODE.fullmatch(row[0]) or not re.fullmatch(r"[A-Z]\d{0,2}", row[-1]))
        for row in rows
    ]
    return 3 * sum(spaced) > 2 * len(rows)


def _mostly(test: Callable[[str], object], cells: Collection[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _rows(table: Table, path: Path) -> list[list[str]]:
    rows = []
    for row in table.rows:
        line = "".join(row.cells)
        if len(line) > MAX_LINE_CHARACTERS:
            raise CnerError(f"{path}, {table.place(row)}: too long for a list of one term a line.")
        if table.separator and ("\n" in line.strip() or "\r" in line.strip()):
            raise CnerError(f"{path}, {table.place(row)}: a quotation mark opens and joins lines.")
        if not row.cells[0].startswith("#"):
            cells = row.cells if line.isprintable() else [_BREAK.sub(" ", c) for c in row.cells]
            rows.append(list(map(str.strip, cells)))
    lines = [row[0] for row in rows]
    if not (table.separator and all(len(row) == 1 for row in rows) and _is_spaced(lines)):
        return rows
    if _mostly(_CODE.fullmatch, [line.split()[0] for line in lines]):
        return [line.split(None, 1) for line in lines]
    widths = Counter(len(line.split()) for line in lines)
    width = max(2, min(widths, key=lambda width: (-widths[width], width)))
    return [line.rsplit(None, width - 1) for line in lines]


def _is_heading(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    patterns = [_TERM_HEADING, _LABEL_HEADING, _OTHER_HEADING] if cells[1:] else [_TERM_HEADING]
    named = [cell for cell in cells if any(pattern.fullmatch(cell) for pattern in patterns)]
    # A Chinese term can look like a heading, but not beside its label; CODE and DISEASE are one.
    labelled = not any(map(str.isascii, named)) and any(c in CCKS_LABELS.values() for c in cells)
    return bool(named) and not labelled and not any(map(_NUMBER.fullmatch, cells))


def _columns(heading: list[str], rows: list[list[str]]) -> tuple[int, int | None]:
    """Which column holds terms and which labels: by heading, else by what they hold."""
    columns: dict[int, set[str]] = {}
    for row in rows:
        for index, cell in enumerate(row):
            if cell and not _NUMBER.fullmatch(cell):
                columns.setdefault(index, set()).add(cell)
    label = next((i for i, cell in enumerate(heading) if _LABEL_HEADING.fullmatch(cell)), None)
    free = [i for i in sorted(columns) if i != label and not columns[i] <= _KNOWN_LABELS]
    # Labels repeat, and terms do not.
    free = [i for i in free if 2 * len(columns[i]) > len(rows)] or free
    # E11 is a code beside a column of names, but CA125 is a term beside a column of labels.
    if any(_mostly(_CHINESE.search, columns[i]) for i in free):
        codes = [i for i in free if _mostly(_CODE.fullmatch, columns[i])]
        if len(rows) <= MAX_LABELS:
            codes = [i for i in codes if not _mostly(_MARKER.fullmatch, columns[i])]
        free = [i for i in free if i not in codes]
        columns = {i: cells for i, cells in columns.items() if i not in codes}
    named = [i for i, cell in enumerate(heading) if _TERM_HEADING.fullmatch(cell)]
    term = min([i for i in free if i in named] or named or free or columns, default=0)
    if label is None:
        others = [i for i in sorted(columns) if i != term and len(columns[i]) <= MAX_LABELS]
        # Under a heading that does not say "label", only the usual labels are taken for labels.
        label = next((i for i in others if not heading or columns[i] <= _KNOWN_LABELS), None)
    return term, label


def read_terms(
    path: Path, encoding: str | None = None, notify: Callable[[str], object] = lambda message: None
) -> list[tuple[str, str | None]]:
    """Each distinct term with its label, or None, in the order of the file and its sheets."""
    tables = load_tables(Path(path), encoding, notify)
    return list(dict.fromkeys(term for table in tables for term in _terms(_rows(table, path))))


def _terms(rows: list[list[str]]) -> Iterator[tuple[str, str | None]]:
    # A heading is the table's first row. Only a title, in a cell of its own, may stand above it.
    first = next((index for index, row in enumerate(rows[:5]) if sum(map(bool, row)) > 1), 1)
    start = max((i + 1 for i, row in enumerate(rows[: first + 1]) if _is_heading(row)), default=0)
    heading = rows[start - 1] if start else []
    term, label = _columns(heading, rows[start:])
    for row in rows[start:]:
        if term < len(row) and row[term]:
            cell = row[label] if label is not None and label < len(row) else ""
            yield row[term], cell if cell and not _NUMBER.fullmatch(cell) else None
