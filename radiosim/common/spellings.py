"""The spellings of an access point's id: any case, and any separators in a BSSID."""

import re

_SEPARATORS = re.compile(r"[:\-._ ]")
_TWELVE_HEX = re.compile(r"[0-9a-f]{12}")


def bssid(ap_id: str) -> str | None:
    """`ap_id` spelled `aa:bb:cc:dd:ee:ff`, if it is a MAC address."""
    if len(ap_id) < 11:
        return None
    parts = _SEPARATORS.split(ap_id.strip().lower())
    # macOS drops the leading zero of each byte.
    digits = "".join(part.zfill(2) for part in parts) if len(parts) == 6 else "".join(parts)
    if not _TWELVE_HEX.fullmatch(digits):
        return None
    return ":".join(digits[start : start + 2] for start in range(0, 12, 2))


def ap_key(ap_id: str) -> str:
    """What all spellings of one id have in common."""
    return bssid(ap_id) or ap_id.strip().casefold()
