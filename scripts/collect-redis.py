#!/usr/bin/env python3
"""Writes a live Redis Cluster's config, and a table of its keys with their requests and sizes. It only reads.

The folder gets nodes.txt and keys.csv, for `shardlab check --config nodes.txt --keys keys.csv`.
A password goes in REDISCLI_AUTH. An ACL user needs: ~* +cluster|nodes +scan +memory|usage, and also
+monitor +command to count requests, and +readonly +info for --replicas.
"""

import argparse
import codecs
import os
import re
import shlex
import socket
import ssl
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock
from typing import IO, Any

# This many keys are asked for in one round trip.
BATCH = 500
SECONDS_TO_WAIT = 30
# MONITOR ends early on every master once one has sent this much.
MOST_MONITOR_BYTES = 256 << 20
MONITOR_LINE = re.compile(rb'\+[\d.]+ \[\d+ (.*?)\] (".*)')
QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')


class Failure(Exception):
    """The message names the cause and the fix."""


@dataclass
class Refusal:
    """An error that the server gave in place of a reply."""

    text: str


class Link:
    """A connection to one node."""

    def __init__(self, address: str, options: argparse.Namespace) -> None:
        self.address = address
        host, _, port = address.rpartition(":")
        host = host.strip("[]")
        try:
            self.socket = socket.create_connection((host, int(port)), SECONDS_TO_WAIT)
            if options.tls:
                context = ssl.create_default_context(cafile=options.cacert)
                if options.cert:
                    context.load_cert_chain(options.cert, options.key)
                self.socket = context.wrap_socket(self.socket, server_hostname=options.sni or host)
        except ssl.SSLCertVerificationError as error:
            raise Failure(
                f"{address}: {error.verify_message}; give its authority with --cacert, or its name with --sni"
            )
        except OSError as error:
            raise Failure(f"cannot connect to {address} ({error}); check the address, and the options for TLS")
        self.replies = self.socket.makefile("rb")
        if password := os.environb.get(b"REDISCLI_AUTH"):
            self.ask(b"AUTH", *([os.fsencode(options.user)] if options.user else []), password)

    def close(self) -> None:
        self.replies.close()
        self.socket.close()

    def pipeline(self, commands: Sequence[Sequence[bytes]]) -> list[Any]:
        request = bytearray()
        for command in commands:
            request += b"*%d\r\n" % len(command)
            for word in command:
                request += b"$%d\r\n%s\r\n" % (len(word), word)
        try:
            self.socket.sendall(request)
            return [self.read_reply() for _ in commands]
        except (OSError, ValueError) as error:
            raise Failure(f"{self.address} gave no answer ({error}); check that it is up, and whether it needs --tls")

    def ask(self, *command: bytes) -> Any:  # noqa: ANN401
        [reply] = self.pipeline([command])
        if isinstance(reply, Refusal):
            raise self.failure(command[0].decode(), reply)
        return reply

    def failure(self, command: str, refusal: Refusal) -> Failure:
        fix = "--help lists what the script needs"
        if refusal.text.startswith(("NOAUTH", "WRONGPASS")):
            fix = "put the password in REDISCLI_AUTH, and give an ACL user with --user"
        return Failure(f"{self.address} refuses {command}: {refusal.text!r}; {fix}")

    def read_reply(self) -> Any:  # noqa: ANN401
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
            return [self.read_reply() for _ in range(int(rest))]
        raise ValueError("the connection ended" if not line else "this is not the Redis protocol")


@dataclass
class Shard:
    master: str
    replicas: list[str]


def shards_of(listing: str, entry: str) -> list[Shard]:
    """Returns the masters that have slots, with their replicas that are up."""
    rows = [line.split() for line in listing.splitlines() if line.strip()]

    def address(row: list[str]) -> str:
        # A node that has met no other does not know its own address.
        stated = row[1].partition("@")[0]
        return entry if stated.startswith(":") and "myself" in row[2] else stated

    def is_up(row: list[str]) -> bool:
        return not {"fail", "noaddr", "handshake"} & set(row[2].split(","))

    shards = []
    for row in rows:
        if "master" not in row[2].split(",") or len(row) <= 8:
            continue
        if not is_up(row):
            raise Failure(f"the master {address(row)} is down, so its keys would be missing; wait for a failover")
        if any(slots.startswith("[") for slots in row[8:]):
            raise Failure(f"{address(row)} is moving a slot; wait until the move has ended")
        shards.append(Shard(address(row), [address(other) for other in rows if other[3] == row[0] and is_up(other)]))
    if not shards:
        raise Failure(f"{entry} knows no master with slots; give a node of a cluster that has been created")
    return shards


def record_monitor(link: Link, log: IO[bytes], deadline: float, stop: Event) -> None:
    """Only copies the lines, since a server holds in memory whatever a slow monitor has not read."""
    link.socket.settimeout(0.1)
    while time.monotonic() < deadline and not stop.is_set():
        try:
            received = link.socket.recv(1 << 20)
        except TimeoutError:
            continue
        if not received:
            raise Failure(f"{link.address} ended MONITOR early; try again, with a shorter --monitor")
        log.write(received)
        if log.tell() > MOST_MONITOR_BYTES:
            stop.set()
    link.close()


class KeyFinder:
    """Says which words of a command are keys, by the server's own table of commands."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.positions: dict[bytes, tuple[int, int, int] | None] = {}
        for name, _arity, flags, first, last, step, *more in link.ask(b"COMMAND"):
            subcommands = more[3] if len(more) > 3 else []
            needs_server = b"movablekeys" in flags or any(subcommand[3] for subcommand in subcommands)
            self.positions[name] = None if needs_server else (first, last, step)

    def keys_of(self, commands: list[list[bytes]]) -> list[list[bytes]]:
        positions = [self.positions.get(command[0].lower(), (0, 0, 0)) for command in commands]
        hard = [[b"COMMAND", b"GETKEYS", *command] for command, known in zip(commands, positions) if known is None]
        answers = iter(self.link.pipeline(hard))
        found = []
        for command, known in zip(commands, positions):
            if known is None:
                answer = next(answers)
                # The server also answers with an error if the command has no keys.
                if isinstance(answer, Refusal) and answer.text.startswith("NOPERM"):
                    raise self.link.failure("COMMAND GETKEYS", answer)
                found.append([] if isinstance(answer, Refusal) else answer)
            else:
                first, last, step = known
                found.append(command[first : last % len(command) + 1 : step] if first else [])
        return found


def monitored_commands(log: IO[bytes]) -> Iterator[list[tuple[bool, list[bytes]]]]:
    """Yields batches of commands, each with whether a script ran it."""
    log.seek(0)
    batch = []
    for line in log:
        if (found := MONITOR_LINE.match(line)) and line.endswith(b"\n"):
            words = [codecs.decode(word, "unicode_escape").encode("latin-1") for word in QUOTED.findall(found[2])]
            batch.append((found[1] == b"lua", words))
        if len(batch) == BATCH:
            yield batch
            batch = []
    yield batch


def count_requests(shards: list[Shard], options: argparse.Namespace) -> Counter[bytes]:
    """Watches all the masters at once. A script is one request for each key that it declares or touches."""
    requests = Counter[bytes]()
    with ExitStack() as stack:
        links = [stack.enter_context(closing(Link(shard.master, options))) for shard in shards]
        logs = [stack.enter_context(tempfile.TemporaryFile()) for _ in shards]
        finder = KeyFinder(stack.enter_context(closing(Link(shards[0].master, options))))
        for link in links:
            link.ask(b"MONITOR")
        deadline, stop = time.monotonic() + options.monitor, Event()
        with ThreadPoolExecutor(len(links)) as pool:
            try:
                list(pool.map(lambda link, log: record_monitor(link, log, deadline, stop), links, logs))
            finally:
                stop.set()
        for log in logs:
            keys_of_script: set[bytes] = set()
            for batch in monitored_commands(log):
                for (is_in_script, _), keys in zip(batch, finder.keys_of([words for _, words in batch])):
                    if is_in_script:
                        keys = list(set(keys) - keys_of_script)
                        keys_of_script.update(keys)
                    else:
                        keys_of_script = set(keys)
                    requests.update(keys)
    return requests


def link_to_scan(shard: Shard, options: argparse.Namespace) -> Link:
    if not options.replicas:
        return Link(shard.master, options)
    for replica in shard.replicas:
        link = Link(replica, options)
        if b"master_link_status:up" in link.ask(b"INFO", b"replication"):
            link.ask(b"READONLY")
            return link
        link.close()
    raise Failure(f"the master {shard.master} has no replica that is in step with it; leave out --replicas")


def sizes_on(link: Link, options: argparse.Namespace, stop: Event) -> Iterator[list[tuple[bytes, int]]]:
    """Yields batches of keys with their sizes, at no more than the rate."""
    cursor, started, asked = b"0", time.monotonic(), 0
    count, samples = b"%d" % min(BATCH, options.rate), b"%d" % options.samples
    while not stop.is_set():
        cursor, keys = link.ask(b"SCAN", cursor, b"COUNT", count)
        sizes = link.pipeline([[b"MEMORY", b"USAGE", key, b"SAMPLES", samples] for key in keys])
        for size in sizes:
            if isinstance(size, Refusal) and size.text.startswith(("MOVED", "ASK")):
                raise Failure(
                    f"{link.address} holds keys of a slot that it does not serve; wait for slots to stop moving"
                )
            if isinstance(size, Refusal):
                raise link.failure("MEMORY USAGE", size)
        # A key that has expired since the scan has no size.
        yield [(key, size) for key, size in zip(keys, sizes) if size is not None]
        if cursor == b"0":
            return
        asked += len(keys)
        stop.wait(started + asked / options.rate - time.monotonic())


def row(key: bytes, *numbers: int) -> bytes:
    # shardlab takes off the apostrophe, which keeps a spreadsheet from running the key as a formula.
    guard = b"'" if key.startswith((b"=", b"+", b"-", b"@", b"\t", b"\r", b"'")) else b""
    return b'"%s%s",%s\n' % (guard, key.replace(b'"', b'""'), b",".join(b"%d" % number for number in numbers))


def write_keys(table: IO[bytes], links: list[Link], requests: Counter[bytes], options: argparse.Namespace) -> int:
    """Returns how many keys are stored. SCAN may return a key twice, which shardlab counts once."""
    has_requests, lock, stop = bool(requests), Lock(), Event()
    table.write(b"key,requests,bytes\n" if has_requests else b"key,bytes\n")

    def scan(link: Link) -> int:
        stored = 0
        try:
            for batch in sizes_on(link, options, stop):
                stored += len(batch)
                with lock:
                    for key, size in batch:
                        table.write(row(key, requests.pop(key, 0), size) if has_requests else row(key, size))
        except Failure:
            stop.set()
            raise
        return stored

    with ThreadPoolExecutor(len(links)) as pool:
        try:
            stored = sum(pool.map(scan, links))
        finally:
            stop.set()
    # A request for a key that is not stored is load all the same.
    table.writelines(row(key, count, 0) for key, count in requests.items())
    return stored


def collect(options: argparse.Namespace) -> None:
    config, keys = options.out / "nodes.txt", options.out / "keys.csv"
    for path in (config, keys):
        if path.exists():
            raise Failure(f"{path} exists; move it, or give another --out")
    with ExitStack() as stack:
        listing = stack.enter_context(closing(Link(options.node, options))).ask(b"CLUSTER", b"NODES")
        shards = shards_of(listing.decode(), options.node)
        options.out.mkdir(parents=True, exist_ok=True)
        requests = count_requests(shards, options) if options.monitor else Counter[bytes]()
        if options.monitor and not requests:
            print("warning: no key was requested during MONITOR, so the table has sizes alone", file=sys.stderr)
        all_requests = requests.total()
        links = [stack.enter_context(closing(link_to_scan(shard, options))) for shard in shards]
        # The table gets its name only once it is whole, as a part of it would look like an uneven cluster.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.out)))
        with (folder / keys.name).open("wb") as table:
            stored = write_keys(table, links, requests, options)
        config.write_bytes(listing)
        (folder / keys.name).rename(keys)
    print(f"{stored:,} keys and {all_requests:,} requests on {len(shards)} masters. Next:")
    print(shlex.join(["shardlab", "check", "--config", str(config), "--keys", str(keys)]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("node", metavar="HOST:PORT", help="any node of the cluster")
    add("--out", type=Path, default=Path(), metavar="FOLDER", help="where the files go (default: here)")
    add(
        "--monitor",
        type=float,
        default=5,
        metavar="SECONDS",
        help="count requests for so long; 0 skips it (default: 5)",
    )
    add("--rate", type=int, default=5000, metavar="KEYS", help="the most keys a second on each node (default: 5000)")
    add("--samples", type=int, default=5, metavar="N", help="the SAMPLES of MEMORY USAGE; 0 is exact (default: 5)")
    add("--replicas", action="store_true", help="scan replicas; requests are still counted on the masters")
    add("--user", help="the ACL user")
    add("--tls", action="store_true", help="connect with TLS")
    add("--cacert", metavar="FILE", help="the certificate authority to trust")
    add("--cert", metavar="FILE", help="the client's certificate")
    add("--key", metavar="FILE", help="the client's private key")
    add("--sni", metavar="NAME", help="the name on the servers' certificates, if it is not their address")
    options = parser.parse_args()
    if not re.fullmatch(r".+:\d{1,5}", options.node) or int(options.node.rpartition(":")[2]) > 65535:
        parser.error("write the node as HOST:PORT, such as 10.0.0.1:6379")
    if options.rate < 1 or options.samples < 0 or not 0 <= options.monitor <= 3600:
        parser.error("--rate must be at least 1, --samples at least 0, and --monitor from 0 to 3600")
    if options.user and not os.environ.get("REDISCLI_AUTH"):
        parser.error("--user needs a password in REDISCLI_AUTH")
    options.tls = options.tls or bool(options.cacert or options.cert or options.sni)
    try:
        collect(options)
    except (Failure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
