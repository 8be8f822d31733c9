"""A Ray job's log, read once or followed.

Ray has three ways to it, and each starts from the top. The websocket is the only one that follows, but it closes as
if all were well when it meets a byte that is not UTF-8 or a very long line. The log's file comes in pieces and holds
anything, but only from newer Rays. The Jobs API's copy comes in one piece.
"""

import codecs
import io
import itertools
import time
from collections.abc import Generator, Iterable, Iterator
from functools import partial

from raywright.dashboard.head import Head
from raywright.dashboard.jobs import get_job, job_path, job_request
from raywright.dashboard.records import Job
from raywright.diagnostic import RaywrightError, quoted
from raywright.kube.errors import UnavailableError
from raywright.kube.polling import resumed
from raywright.masking import MASK

# Older Rays mix status bytes into the file.
_PLAIN_FILES_SINCE = (2, 46, 0)
_ALL_LINES = -1
_ENDING_LINES = 20
_ENDING_CHARACTERS = 4096
_DOWNLOAD_SECONDS = 3600
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0


class _Cursor:
    """How far the log has been passed on."""

    def __init__(self) -> None:
        self.position = 0
        self.ending = ""

    def unseen(self, pieces: Iterable[str]) -> Iterator[str]:
        """What is new in a reading of the log from its top."""
        read = 0
        for piece in pieces:
            fresh = piece[self.position - read :]
            read += len(piece)
            if fresh:
                self.position = read
                self.ending = (self.ending + fresh)[-_ENDING_CHARACTERS:]
                yield fresh


def read_log(head: Head, job_id: str, follow: bool) -> Iterator[str]:
    """The log in pieces, each character once. A missing job raises at the call, before any piece is asked for."""
    job = get_job(head, job_id)
    return _hiding(head.secret, filter(None, resumed(partial(_pieces, head, job, follow, _Cursor()))))


def _pieces(head: Head, job: Job, follow: bool, cursor: _Cursor) -> Iterator[str]:
    """From where `cursor` stands. An empty piece shows that the head still answers."""
    while True:
        if follow and not job.ended:
            closed = yield from _tail(head, job, cursor)
            job = get_job(head, job.id)
            if closed and job.ended and not _is_behind(head, job, cursor):
                return
        began = time.monotonic()
        yield from cursor.unseen(_whole_log(head, job))
        if job.ended or not follow:
            return
        yield ""
        # Where the websocket never works this is all the following there is, so spare the head a long log.
        time.sleep(min(_SHORTEST_PAUSE + 4 * (time.monotonic() - began), _LONGEST_PAUSE))


def _tail(head: Head, job: Job, cursor: _Cursor) -> Generator[str, None, bool]:
    """Follows the websocket. Returns whether Ray closed it, as against its being refused, cut or stuck."""

    def messages() -> Iterator[str]:
        for message in head.messages(f"{job_path(job.id)}/logs/tail"):
            if not message and ((now := get_job(head, job.id)).ended or _is_behind(head, now, cursor)):
                raise UnavailableError("the log's connection is stuck")
            yield message

    try:
        yield from cursor.unseen(messages())
    except UnavailableError:
        return False
    return True


def _is_behind(head: Head, job: Job, cursor: _Cursor) -> bool:
    """Whether the log's file is known to end otherwise than what has been passed on."""
    ending = ""
    for piece in _file(head, job, _ENDING_LINES) or ():
        ending = (ending + piece)[-_ENDING_CHARACTERS:]
    return not cursor.ending.endswith(ending)


def _whole_log(head: Head, job: Job) -> Iterable[str]:
    if pieces := _file(head, job, _ALL_LINES):
        return pieces
    reply = job_request(head, "GET", job.id, "/logs", at_least=_DOWNLOAD_SECONDS / 10)
    return [str(head.decoded(reply, f"read the log of job {quoted(job.id)}", dict).get("logs") or "")]


def _file(head: Head, job: Job, lines: int) -> Iterator[str] | None:
    """The last lines of the log's file, or None if Ray does not hand it out."""
    node = job.raw.get("driver_node_id")
    if not node or not head.ray_version or head.ray_version < _PLAIN_FILES_SINCE:
        return None
    query = {"node_id": node, "filename": f"job-driver-{job.id}.log", "lines": lines, "timeout": _DOWNLOAD_SECONDS}
    chunks = head.stream("/api/v0/logs/file", "read the log", {key: str(value) for key, value in query.items()})
    try:
        first = next(chunks, b"")
    except UnavailableError:
        raise
    except RaywrightError:
        return None
    return _as_text(itertools.chain([first], chunks), final=job.ended)


def _as_text(chunks: Iterable[bytes], final: bool) -> Iterator[str]:
    """Line ends become `\\n`, as they do on Ray's other two ways, so that a position means the same on all."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)
    yield from map(decoder.decode, chunks)
    yield decoder.decode(b"", final)


def _hiding(secret: str, pieces: Iterator[str]) -> Iterator[str]:
    """A job that prints its environment prints the token, perhaps across two pieces."""
    if not secret:
        yield from pieces
        return
    held = ""
    for piece in pieces:
        text = (held + piece).replace(secret, MASK)
        starts = range(len(text) if text.endswith("\n") else max(len(text) - len(secret), 0), len(text))
        cut = next((start for start in starts if secret.startswith(text[start:])), len(text))
        held = text[cut:]
        if cut:
            yield text[:cut]
    if held:
        yield held
