"""Random choices that depend on content alone, never on order or on a seed's history."""

import hashlib


def lot(content: str | memoryview) -> int:
    data = content.encode() if isinstance(content, str) else content
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())
