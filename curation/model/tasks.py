"""Turn terms into the task that asks the model about them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from curation.clocks import Clocks
from curation.model.messages import BYTES_PER_TOKEN, Call
from curation.settings import CurateSettings
from curation.vocabulary import Vocabulary
from supervisor import Need, Task

NEED = Need(processes=1, threads=4)
# A guess at one field of one answer, until the server has reported its own counts.
_TOKENS_PER_FIELD = 8


class Asked(Protocol):
    @property
    def term(self) -> str: ...
    @property
    def language(self) -> str | None: ...


class Requests:
    def __init__(self, settings: CurateSettings, vocabulary: Vocabulary, clocks: Clocks) -> None:
        self._model = settings.model
        self._vocabulary = vocabulary
        self._clocks = clocks
        self._reuse = settings.batches_per_child
        self._system = {"role": "system", "content": vocabulary.instructions()}
        self._format = vocabulary.response_format(settings.batch_size)

    def body(self, rows: Sequence[Asked]) -> dict[str, Any]:
        # Small ids cost fewer tokens than the table's own, and are easier to copy.
        asked = [
            {"id": number, "term": row.term} | ({"language": row.language} if row.language else {})
            for number, row in enumerate(rows, 1)
        ]
        user = {"role": "user", "content": json.dumps(asked, ensure_ascii=False)}
        return {
            "model": self._model.name,
            "messages": [self._system, user],
            "response_format": self._format,
            **self._model.parameters,
        }

    def estimate(self, rows: Sequence[Asked]) -> tuple[int, int]:
        """Tokens in and out, roughly."""
        echoed = sum(len(row.term.encode()) for row in rows) // BYTES_PER_TOKEN
        fields = len(rows) * (len(self._vocabulary.fields) + 2)
        return len(self._encode(rows)) // BYTES_PER_TOKEN, echoed + fields * _TOKENS_PER_FIELD

    def batch(self, rows: Sequence[Asked]) -> Task:
        """With the client's retries, under the batch clock."""
        return replace(_task(self._call(rows), "batch", self._clocks.batch), reuse=self._reuse)

    def single(self, rows: Sequence[Asked]) -> Task:
        """One attempt and no more, under the model clock."""
        task = _task(replace(self._call(rows), retries=0), "model", self._clocks.model)
        return replace(task, repeatable=False)

    def _encode(self, rows: Sequence[Asked]) -> bytes:
        return json.dumps(self.body(rows), ensure_ascii=False).encode()

    def _call(self, rows: Sequence[Asked]) -> Call:
        client = self._clocks.client
        return Call(
            url=self._model.url,
            key=self._model.key(),
            body=self._encode(rows),
            terms=[row.term for row in rows],
            schema=self._vocabulary.schema,
            timeout=client.timeout,
            clock=self._clocks.model,
            retries=client.retries,
            backoff=client.backoff,
        )


def _task(call: Call, name: str, timeout: float) -> Task:
    module = "secure" if call.url.startswith("https:") else "client"
    target = f"curation.model.{module}:ask"
    return Task(target=target, args=(call,), name=name, timeout=timeout, need=NEED)
