"""Random choices that depend on content alone, never on order or on a seed's history."""

import hashlib


def stable_hash(content: str | memoryview) -> int:
    """A 64-bit hash that is the same in every process, to sort or sample by."""
    data = content.encode() if isinstance(content, str) else content
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())
