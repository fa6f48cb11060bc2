"""Builds the request body for a batch of rows, and the task that sends it from a child."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol
from urllib.parse import urlsplit

from curation.model.clocks import ModelClocks
from curation.model.messages import BYTES_PER_TOKEN, ModelCall
from curation.model.settings import ModelSettings
from curation.prompt.spec import PromptSpec
from supervisor import Need, Task
from supervisor.shared import PortableTask

NEED = Need(processes=1, threads=4)
# A guess at one field of one answer, until the server has reported its own counts.
_TOKENS_PER_FIELD = 8


class RowToAsk(Protocol):
    """A row for the model: a term, or a row of a `label` job."""

    @property
    def input(self) -> Mapping[str, Any]:
        """What the model is shown of the row, beside its id."""


class ModelTaskFactory:
    """Makes one job's requests. All share a system message and a response format."""

    def __init__(
        self, model: ModelSettings, spec: PromptSpec, clocks: ModelClocks, batch_size: int
    ) -> None:
        self._model = model
        self._spec = spec
        self._clocks = clocks
        self._system = {"role": "system", "content": spec.instructions()}
        response_format = spec.response_format(batch_size)
        self._format = {"response_format": response_format} if response_format else {}

    @property
    def timeout(self) -> float:
        """The seconds that one attempt may take."""
        return self._clocks.client.timeout

    def body(self, rows: Sequence[RowToAsk]) -> dict[str, Any]:
        """The JSON body of the chat-completions request."""
        # Ids count from 1: they cost fewer tokens than the table's own, and are easier to copy.
        asked = [{"id": number, **row.input} for number, row in enumerate(rows, 1)]
        user = {"role": "user", "content": json.dumps(asked, ensure_ascii=False)}
        return {
            "model": self._model.name,
            "messages": [self._system, user],
            **self._format,
            **self._model.parameters,
        }

    def estimate_tokens(self, rows: Sequence[RowToAsk]) -> tuple[int, int]:
        """The input and output tokens of one request, roughly."""
        echoed = sum(len(term.encode()) for term in self._echoes(rows) if term) // BYTES_PER_TOKEN
        fields = len(rows) * (len(self._spec.fields) + 2)
        return len(self._encode(rows)) // BYTES_PER_TOKEN, echoed + fields * _TOKENS_PER_FIELD

    def batch(self, rows: Sequence[RowToAsk], reuse: int) -> Task:
        """A task with the client's retries, under the batch clock."""
        return replace(_task(self._call(rows), "batch", self._clocks.batch), reuse=reuse)

    def single_attempt(self, rows: Sequence[RowToAsk]) -> Task:
        """A task with no retry of any kind, under the model clock."""
        task = _task(replace(self._call(rows), retries=0), "model", self._clocks.model)
        return replace(task, repeatable=False)

    def _echoes(self, rows: Sequence[RowToAsk]) -> list[str | None]:
        return [row.input["term"] if self._spec.echoes_term else None for row in rows]

    def _encode(self, rows: Sequence[RowToAsk]) -> bytes:
        return json.dumps(self.body(rows), ensure_ascii=False).encode()

    def _call(self, rows: Sequence[RowToAsk]) -> ModelCall:
        client = self._clocks.client
        return ModelCall(
            url=self._model.url,
            key=self._model.key(),
            body=self._encode(rows),
            terms=self._echoes(rows),
            schema=self._spec.schema,
            timeout=client.timeout,
            clock=self._clocks.model,
            retries=client.retries,
            backoff=client.backoff,
            headers=self._model.headers(),
            parameters=tuple(self._model.parameters),
            secrets=tuple(self._model.secrets()),
        )


def _task(call: ModelCall, name: str, timeout: float) -> Task:
    module = "https_client" if urlsplit(call.url).scheme == "https" else "client"
    target = f"curation.model.{module}:ask"
    return PortableTask(target=target, args=(call,), name=name, timeout=timeout, need=NEED)
