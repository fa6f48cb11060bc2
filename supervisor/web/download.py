"""Streams an export, with the bytes that the commands write."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import quote

from starlette.responses import StreamingResponse

from supervisor.files.writing import write_rows
from supervisor.web.paging import LARGEST_PAGE, Page, PageRequest

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}
_Rows = Page[Mapping[str, object]]


def download(
    name: str, format: str, columns: Sequence[str], read_page: Callable[[PageRequest], _Rows]
) -> StreamingResponse:
    """The file NAME.FORMAT, of every page. No transaction is open while the client reads.

    An error before the first page is answered as any other. A later one breaks the connection, so
    that the client can't take part of the file for all of it.
    """

    def text_of(rows: Sequence[Mapping[str, object]]) -> str:
        text = io.StringIO()
        write_rows(text, rows, format, columns)
        return text.getvalue()

    def pieces(page: _Rows) -> Iterator[str]:
        yield text_of(page.items)
        while page.next:
            page = read_page(PageRequest(page.next, LARGEST_PAGE))
            yield text_of(page.items).removeprefix(header)

    header = text_of([])
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.{format}"
    return StreamingResponse(
        pieces(read_page(PageRequest(None, LARGEST_PAGE))),
        media_type=_MEDIA_TYPES[format],
        headers={"content-disposition": disposition},
    )
