"""Summarise chunks of rows, in memory that does not grow with their number."""

import numpy as np

from closed_form.data import Data, Summary

_BUFFER_NUMBERS = 2**18


class Stream:
    """Short chunks wait in a buffer, since merging a summary costs q³ however few its rows are."""

    def __init__(self, q: int, k: int, joint: bool) -> None:
        self._q, self._joint = q, joint
        self._buffer = np.empty((max(_BUFFER_NUMBERS // (q + k), q), q + k))
        self._rows, self._log_det_V = 0, 0.0
        self._merged: Summary | None = None

    def add(self, chunk: Data) -> None:
        """The chunk is copied or summarised at once, so its arrays may be reused."""
        rows = len(chunk.X)
        if 2 * rows > len(self._buffer):
            self._merge(chunk.summarise(self._joint))
            return
        if self._rows + rows > len(self._buffer):
            self.summary()
        chunk.whitened.side_by_side(slice(None), self._buffer[self._rows : self._rows + rows])
        self._rows += rows
        self._log_det_V += chunk.log_det_V

    def summary(self) -> Summary:
        """Of all the chunks so far. It empties the buffer."""
        waiting = self._buffer[: self._rows]
        summary = Data(waiting[:, : self._q], waiting[:, self._q :]).summarise(self._joint)
        summary = summary._replace(log_det_V=self._log_det_V)
        self._rows, self._log_det_V = 0, 0.0
        return self._merge(summary)

    def _merge(self, summary: Summary) -> Summary:
        self._merged = summary.merged(self._merged, self._joint)
        return self._merged
