"""`evenhand detect`."""

import re
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from evenhand.cli import options
from evenhand.cli.run import FAILURES
from evenhand.core.config import from_flag
from evenhand.errors import InputError

_ENDINGS = "txt|md|csv|tsv|tab|jsonl?|ndjson|parquet|xlsx?|docx?|odt|rtf|pdf|html?|xml"
_FILE_NAME = re.compile(rf"(?!.*\s\w+://).*\.(?:{_ENDINGS})|[.~]*/\S+", re.IGNORECASE)


def detect(
    source: Annotated[
        str,
        Argument(
            metavar="TEXT|FILE",
            help="A text, a text, Word or PDF file, a table, or - for standard input.",
        ),
    ] = "-",
    detector: options.Detector = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The table's column to read. Default: text.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="NAME", help="A column that names its rows, if not id.")
    ] = None,
    types: options.Types = "default",
    spans: options.Spans = None,
    rewrite: Annotated[
        str | None, Option(metavar="MODEL", help="A chat model, to propose neutral wording.")
    ] = None,
    threshold: options.Threshold = None,
    labels: options.Labels = None,
    only_flagged: Annotated[
        bool, Option("--flagged", help="Leave out the sentences that pass.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a new .json or .csv file.")
    ] = None,
    shots: options.Shots = None,
    shots_from: options.ShotsFrom = None,
    device: options.Device = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.KeyVariable = None,
    yes: options.Yes = False,
) -> None:
    """Mark the biased sentences of a text, a file or a table's column."""
    from rich.console import Console

    from evenhand.api.detecting import start_detection
    from evenhand.core.config import ModelConfig
    from evenhand.report import detection as shown
    from evenhand.report.progress import ConsoleProgress
    from evenhand.report.text import plain

    form = _form(as_json, as_csv, out)
    with closing(ConsoleProgress()) as progress:
        found, parts = start_detection(
            _source(source),
            detector,
            progress,
            column=column,
            id_column=id_column,
            types=types,
            spans=spans,
            rewrite=rewrite,
            threshold=threshold,
            labels=from_flag("labels", labels),
            shots=shots,
            shots_from=shots_from,
            options=ModelConfig(device=device, base_url=base_url, api_key_env=api_key_env),
            yes=yes,
        )

        def kept() -> Iterable[list[Any]]:
            for part in parts:
                progress.close()  # Its line would be drawn over by what comes next.
                yield [each for each in part if not only_flagged or each.flagged is not False]

        progress.close()
        console = Console(stderr=bool(form))
        console.print(*shown.about(found.info, found.check), sep="\n")
        if form == ".json":
            _write(shown.json_pieces(found.info, found.check, kept(), found.totals), out)
        elif form == ".csv":
            _write(shown.csv_pieces(found.info, kept(), found.has_rewrites), out)
        else:
            for part in filter(None, kept()):
                console.print(shown.rows(part, found.info))
        console.print(*shown.summary(found.totals, found.info), sep="\n")
        if out:
            console.print(plain(f"Saved in {out}, with an entry for each sentence."))
    if found.totals.unscored:
        raise Exit(FAILURES)


def _source(given: str) -> str | Path:
    from evenhand.detectors.marking.documents import read_text

    if given == "-":
        if sys.stdin.isatty():
            raise InputError("Give a text or a file, or pipe one in.")
        return read_text(sys.stdin.buffer, "Standard input", lambda note: echo(note, err=True))
    try:
        is_file = bool(given.strip(". ")) and Path(given).expanduser().exists()
    except (OSError, RuntimeError, ValueError):  # No path can be like this text.
        return given
    # A mistyped name would be scored as a sentence, and pass.
    is_name = _FILE_NAME.fullmatch(given) and len(given.split()) <= 12
    return Path(given) if is_file or is_name else given


def _form(as_json: bool, as_csv: bool, out: Path | None) -> str:
    forms = {".json"} if as_json else set()
    forms |= ({".csv"} if as_csv else set()) | ({out.suffix.lower()} if out else set())
    if forms - {".json", ".csv"}:
        raise InputError("--out must end in .json, or in .csv, which a spreadsheet opens.")
    if len(forms) > 1:
        raise InputError("Choose either JSON or CSV, for --json, --csv and --out alike.")
    if out and out.exists():
        raise InputError(f"{out} exists, and is kept. Give --out a new name.")
    return forms.pop() if forms else ""


def _write(pieces: Iterable[str], out: Path | None) -> None:
    from evenhand.data.writing import written_whole

    if out is None:
        for piece in pieces:
            echo(piece.encode(), nl=False)
        return
    with written_whole(out) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
