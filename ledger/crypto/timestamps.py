"""RFC 3161 timestamps. A stamp is the authority's whole reply, in DER.

An authority's URL may hold a password or a token, so no error quotes it or passes on a library's words.
"""

import urllib.request
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from http.client import HTTPException
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.parse import unquote, urlsplit

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    PKIStatus,
    TimestampRequestBuilder,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from fairpolicy.core.errors import LedgerError, SettingError

DEADLINE_SECONDS = 20
MOST_BYTES = 100_000


def fetch_stamp(url: str, message: bytes) -> bytes:
    """Checks that the reply answers this request. Who signed it is for a verifier to check."""
    query = TimestampRequestBuilder(message, HashAlgorithm.SHA256).build()
    reply = _post(_request(url, query.as_bytes()))
    try:
        response = decode_timestamp_response(reply)
        if response.status != PKIStatus.GRANTED:
            raise _no_stamp("refused the request")
        stamped = response.tst_info
        answers = (stamped.nonce, stamped.message_imprint.message) == (query.nonce, query.message_imprint.message)
    except ValueError:
        # The library cannot parse a refusal that gives its cause.
        raise _no_stamp("refused the request, or did not answer with an RFC 3161 timestamp") from None
    if not answers:
        raise _no_stamp("answered with the timestamp of another request")
    return reply


def stamped_time(stamp: bytes, message: bytes, roots: Sequence[bytes]) -> datetime | None:
    """None unless it is a stamp of this message, under a certificate that was valid then and leads to a root."""
    verifier = VerifierBuilder(roots=[*map(x509.load_der_x509_certificate, roots)]).build()
    with suppress(VerificationError, ValueError, x509.InvalidVersion):
        response = decode_timestamp_response(stamp)
        verifier.verify_message(response, message)
        return response.tst_info.gen_time
    return None


def _no_stamp(cause: str) -> LedgerError:
    return LedgerError(f"the timestamp authority {cause}. No checkpoint was written")


def _request(url: str, query: bytes) -> urllib.request.Request:
    with suppress(ValueError):
        parts, headers = urlsplit(url.strip()), {"Content-Type": "application/timestamp-query"}
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.username:
                credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
                headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
            return urllib.request.Request(
                parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), query, headers
            )
    raise SettingError("{@timestamp} should be an http:// or https:// URL")


def _post(request: urllib.request.Request) -> bytes:
    # With only these handlers no redirect is followed. Unlike requests, urllib logs no URL.
    opener = urllib.request.OpenerDirector()
    for handler in (urllib.request.ProxyHandler(), urllib.request.HTTPHandler(), urllib.request.HTTPSHandler()):
        opener.add_handler(handler)
    answers: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()

    def exchange() -> None:
        try:
            with opener.open(request, timeout=2 * DEADLINE_SECONDS) as response:
                answers.put((response.status, response.read(MOST_BYTES + 1)))
        except (OSError, HTTPException, ValueError):
            answers.put(None)

    # A socket's timeout starts again with each byte, so only a thread can keep a deadline.
    Thread(target=exchange, daemon=True).start()
    try:
        answer = answers.get(timeout=DEADLINE_SECONDS)
    except Empty:
        raise _no_stamp(f"did not answer within {DEADLINE_SECONDS} seconds") from None
    if answer is None:
        raise _no_stamp("could not be reached, or its TLS certificate is not trusted")
    status, reply = answer
    if status != 200:
        raise _no_stamp(f"answered {status}" + ", a redirect. Give the URL that it leads to" * (status // 100 == 3))
    if len(reply) > MOST_BYTES:
        raise _no_stamp(f"answered with more than the limit of {MOST_BYTES:,} bytes")
    return reply
