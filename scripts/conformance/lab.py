"""Draws cases, runs servers, and compares their answers with shardlab's."""

import json
import os
import random
import socket
import string
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

Address = tuple[str, int]
# Each key's owner; None where it has no fixed one.
Owners = dict[str, str | None]


def name_of(address: Address | str) -> str:
    """A socket's path is its own name."""
    return address if isinstance(address, str) else f"{address[0]}:{address[1]}"


def connect(address: Address | str) -> socket.socket:
    if not isinstance(address, str):
        return socket.create_connection(address, timeout=30)
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(30)
    link.connect(address)
    return link


def is_free(address: Address) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(address)
        except OSError:
            return False
    return True


@dataclass
class Lab:
    shardlab: Path
    folder: Path
    rng: random.Random
    servers: ExitStack
    # The live commands are tried on each of these programs.
    redis_servers: list[str]
    outcomes: list[bool] = field(default_factory=list)
    hosts: set[str] = field(default_factory=set)

    def address(self, port: int | None = None) -> Address:
        """A loopback address that nothing listens on. The port 10,000 above is free too, for Redis's bus."""
        for attempt in range(100):
            host = f"127.{self.rng.randint(1, 254)}.{self.rng.randint(0, 255)}.{self.rng.randint(1, 254)}"
            chosen = port if port and attempt == 0 else self.rng.randint(12000, 21999)
            if host not in self.hosts and is_free((host, chosen)) and is_free((host, chosen + 10000)):
                self.hosts.add(host)
                return host, chosen
        raise RuntimeError("no free address in 127.0.0.0/8; this run needs the whole loopback range")

    def word(self) -> str:
        return "".join(self.rng.choices(string.ascii_lowercase, k=self.rng.randint(6, 12)))

    def keys(self, count: int) -> list[str]:
        """Keys of many lengths, some with bytes over 0x7F and some with whole or broken hash tags."""
        alphabets = [string.ascii_letters + string.digits + ":_-", "abc:éß日本", "ab1{}"]
        drawn = (self.rng.choices(self.rng.choice(alphabets), k=self.rng.randint(1, 40)) for _ in range(count))
        return list(dict.fromkeys("".join(characters) for characters in drawn))

    def weight_sets(self) -> Iterator[list[int]]:
        """Cases where float rounding bites, then ordinary ones."""
        for count in (25, 47, 50):
            yield [1] * count
        for count in (2, 25, 47):
            yield [1, 100] + self.rng.choices([1, 100], k=count - 2)
        for _ in range(6):
            most = self.rng.choice([1, 3, 20])
            yield [self.rng.randint(1, most) for _ in range(self.rng.randint(2, 50))]

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, encoding="utf-8")
        return str(self.folder / name)

    @contextmanager
    def running(
        self, command: list[str], address: Address | str, seconds_to_start: int = 30
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a server until the block ends, having waited for it to listen."""
        log_path = self.folder / f"{name_of(address)}.log"
        with log_path.open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + seconds_to_start
            while True:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log_path.read_text()}")
                try:
                    connect(address).close()
                    break
                except (ConnectionRefusedError, FileNotFoundError):
                    time.sleep(0.01)
            yield process
        finally:
            # Each is one process with nothing to save.
            process.kill()
            process.wait()

    def output(self, *arguments: str) -> str:
        result = subprocess.run([self.shardlab, *arguments], capture_output=True, encoding="utf-8", check=False)
        if result.returncode != 0:
            raise RuntimeError(f"shardlab {' '.join(arguments)} failed:\n{result.stderr}")
        return result.stdout

    def record(self, title: str, passed: bool) -> None:
        self.outcomes.append(passed)
        print(f"{'ok  ' if passed else 'FAIL'} {title}")

    def locate_all(self, flags: list[str], keys: list[str]) -> dict[str, tuple[int | None, list[str]]]:
        """Each key's partition and replicas, as shardlab names them."""
        path = self.write("keys.txt", "".join(f"{key}\n" for key in keys))
        rows = json.loads(self.output("locate", *flags, "--keys", path, "--all", "--format", "json"))
        return {row["key"]: (row["partition"], row["replicas"]) for row in rows}

    def compare(self, title: str, flags: list[str], real: Owners) -> None:
        keys = self.write("keys.txt", "".join(f"{key}\n" for key in real))
        command = [os.fspath(self.shardlab), "locate", *flags, "--keys", keys, "--format", "json"]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        ours = {row["key"]: row["node"] for row in json.loads(result.stdout or "[]")}
        wrong = [key for key in real if ours.get(key, "missing") != real[key]]
        self.record(f"{title}: {len(real) - len(wrong)} of {len(real)} keys", bool(real) and not wrong)
        if wrong:
            print(f"     {wrong[0]!r} is on {real[wrong[0]]}, not {ours.get(wrong[0])}. {result.stderr}")
