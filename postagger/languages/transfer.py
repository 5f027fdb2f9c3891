"""The download of one file over HTTP, verified against its Git blob hash."""

import hashlib
from collections.abc import Callable
from http.client import HTTPException, IncompleteRead
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from postagger.errors import DownloadError

TIMEOUT_SECONDS = 30  # for connecting, and for each read
MAX_FILE_BYTES = 512 << 20
_READ_BYTES = 1 << 16


def compute_blob_hash(content: bytes) -> str:
    """Return the hash that `git hash-object` prints for `content`."""
    digest = hashlib.sha1(b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()


def fetch_file(url: str, expected_hash: str, progress: Callable[[float], None]) -> bytes:
    """Return the content at `url`, or raise DownloadError. `progress` gets the fraction done."""
    try:
        content = _read_response(url, progress)
    except HTTPError as error:
        error.close()
        problem = f"HTTP {error.code} {error.reason}; try again later, or pass `base_url`"
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        problem = f"{_describe_cause(cause)}; check the network and `base_url`, and try again"
    else:
        if compute_blob_hash(content) == expected_hash:
            return content
        problem = f"its hash is not {expected_hash}; try again, or pass another `base_url`"
    raise DownloadError(f"cannot download {url}: {problem}")


def _read_response(url: str, progress: Callable[[float], None]) -> bytes:
    content = bytearray()
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        expected_bytes = int(response.headers.get("Content-Length", 0))
        while block := response.read1(_READ_BYTES):
            content += block
            if max(len(content), expected_bytes) > MAX_FILE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
            progress(min(len(content) / expected_bytes, 1) if expected_bytes else 0)
    if len(content) < expected_bytes:
        raise IncompleteRead(b"")
    return bytes(content)


def _describe_cause(cause: object) -> str:
    match cause:
        case TimeoutError():
            return f"no data for {TIMEOUT_SECONDS} seconds"
        case IncompleteRead():
            return "the transfer was truncated"
        case OSError(strerror=str(description)):
            return description
    return str(cause)
