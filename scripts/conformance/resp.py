"""A small Redis client, which shares no code with the program under test."""

import binascii
import ssl
from typing import Any

from .lab import Address, connect

SLOTS = 16384
Word = bytes | str | int


class Refusal(Exception):
    """An error that the server gave in place of a reply."""


def slot_of(key: bytes) -> int:
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else key, 0) % SLOTS


class Link:
    def __init__(self, address: Address, tls: ssl.SSLContext | None = None, password: str | None = None) -> None:
        plain = connect(address)
        self.socket = tls.wrap_socket(plain) if tls else plain
        self.replies = self.socket.makefile("rb")
        if password:
            self.ask("AUTH", password)

    def close(self) -> None:
        self.replies.close()
        self.socket.close()

    def pipeline(self, commands: list[list[Word]]) -> list[Any]:
        """A refusal is returned, not raised."""
        request = bytearray()
        for command in commands:
            words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
            request += b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        self.socket.sendall(request)
        return [self.read() for _ in commands]

    def ask(self, *command: Word) -> Any:  # noqa: ANN401
        [reply] = self.pipeline([list(command)])
        if isinstance(reply, Refusal):
            raise reply
        return reply

    def info(self, *command: str) -> dict[str, str]:
        lines = self.ask(*command).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def read(self) -> Any:  # noqa: ANN401
        line = self.replies.readline()
        kind, rest = line[:1], line[1:-2]
        if kind == b"+":
            return rest
        if kind == b"-":
            return Refusal(rest.decode(errors="replace"))
        if kind == b":":
            return int(rest)
        if kind == b"$":
            return None if int(rest) < 0 else self.replies.read(int(rest) + 2)[:-2]
        if kind == b"*":
            return [self.read() for _ in range(int(rest))]
        raise ConnectionError("the connection ended")
