"""What a failed request tells us. A call to an agent and a call to a model both use this."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from .log import root_of

SECONDS = re.compile(r"\d{1,12}(\.\d+)?")  # 7, or 0.5. A far longer number would become infinity


def local_fault(error: Exception) -> str | None:
    """If we could not connect because of a problem on this machine, say how to fix it."""
    cause = str(root_of(error))
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return "Its certificate is not trusted: set SSL_CERT_FILE to your company's bundle"
    if "open files" in cause:
        return "Too many files are open: raise ulimit -n"
    return None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a busy server asks us to wait. 0 if it does not say."""
    value = headers.get("retry-after", "")
    if SECONDS.fullmatch(value):
        return float(value)
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError, OSError):
        return 0
