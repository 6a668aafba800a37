"""Content hashes."""

import hashlib

import msgspec


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: bytes) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def fingerprint(*values: object) -> str:
    """The same for equal values, on every machine and in every release."""
    return digest(msgspec.json.encode(values, order="sorted"))


def seal(payload: bytes) -> bytes:
    return digest(payload).encode() + payload


def unseal(data: bytes) -> bytes:
    """The payload of `seal`. Raises ValueError when it was damaged."""
    checksum, payload = data[:32], data[32:]
    if checksum != digest(payload).encode():
        raise ValueError("checksum mismatch")
    return payload
