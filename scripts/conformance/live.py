"""A real cluster whose every key and value is known, for the commands that connect to one."""

import os
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from .lab import Address, Lab, name_of
from .redis import wait_until
from .resp import SLOTS, Link, Refusal, Word, slot_of


@dataclass(eq=False)
class Server:
    address: Address
    process: subprocess.Popen[bytes]
    link: Link
    id: str

    @property
    def name(self) -> str:
        return name_of(self.address)

    def is_master(self) -> bool:
        return self.process.poll() is None and self.link.info("INFO", "replication")["role"] == "master"

    def listing(self) -> list[list[str]]:
        return [line.split() for line in self.link.ask("CLUSTER", "NODES").decode().splitlines()]

    def owners(self) -> list[str | None]:
        """The id of each slot's master, as this server has it."""
        owners: list[str | None] = [None] * SLOTS
        for fields in self.listing():
            for part in fields[8:]:
                if not part.startswith("["):
                    first, last = int(part.split("-")[0]), int(part.split("-")[-1])
                    owners[first : last + 1] = [fields[0]] * (last + 1 - first)
        return owners

    def stat(self, section: str, field: str) -> int:
        return int(self.link.info("INFO", section)[field])

    def set(self, setting: str, value: Word) -> None:
        self.link.ask("CONFIG", "SET", setting, value)


Move = tuple[int, Server, Server]


@dataclass
class Ending:
    status: int
    said: str


class LiveCluster:
    """Three masters. `expected` has every key that was written, by its database and name."""

    def __init__(
        self,
        lab: Lab,
        stack: ExitStack,
        program: str,
        options: list[str] | None = None,
        with_replicas: bool = False,
        tls: ssl.SSLContext | None = None,
        password: str | None = None,
    ) -> None:
        self.lab, self.tls, self.password = lab, tls, password
        self.expected: dict[tuple[int, bytes], bytes] = {}
        # These are given to every command.
        self.flags: list[str] = []
        self.environment = {"REDISCLI_AUTH": password or ""}
        self.servers = [self.start_server(stack, program, options or []) for _ in range(6 if with_replicas else 3)]
        fields = self.servers[0].link.info("INFO", "server")
        is_valkey = "valkey_version" in fields
        self.product = f"Valkey {fields['valkey_version']}" if is_valkey else f"Redis {fields['redis_version']}"
        self.has_atomic = any(self.servers[0].link.ask("COMMAND", "INFO", "cluster|migration", "cluster|migrateslots"))
        for number, server in enumerate(self.servers):
            server.link.ask("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            if number < 3:
                server.link.ask("CLUSTER", "ADDSLOTSRANGE", SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1)
            for other in self.servers[:number]:
                server.link.ask("CLUSTER", "MEET", *other.address)
        self.settle()
        for master, replica in zip(self.servers, self.servers[3:]):
            replica.link.ask("CLUSTER", "REPLICATE", master.id)
        self.settle()

    def start_server(self, stack: ExitStack, program: str, options: list[str]) -> Server:
        host, port = address = self.lab.address()
        ports = f"--port 0 --tls-port {port} --tls-cluster yes --tls-replication yes" if self.tls else f"--port {port}"
        usual = f"--bind {host} --bind-source-addr {host} {ports} --cluster-enabled yes --cluster-announce-ip {host}"
        usual += f" --cluster-config-file {host}.conf --dbfilename {host}.rdb --protected-mode no"
        usual += " --repl-diskless-sync-delay 0 --repl-ping-replica-period 1"
        process = stack.enter_context(self.lab.running([program, *usual.split(), "--save", "", *options], address))
        link = stack.enter_context(closing(Link(address, self.tls, self.password)))
        return Server(address, process, link, link.ask("CLUSTER", "MYID").decode())

    def record(self, title: str, passed: bool, ending: Ending | None = None) -> None:
        self.lab.record(f"{self.product}: {title}", passed)
        if ending and not passed:
            print(f"     status {ending.status}: {ending.said[-600:]}")

    def living(self) -> list[Server]:
        return [server for server in self.servers if server.process.poll() is None]

    def masters(self) -> list[Server]:
        return [server for server in self.servers if server.is_master()]

    def settle(self) -> None:
        def is_ready(server: Server) -> bool:
            is_in_step = server.link.info("INFO", "replication").get("master_link_status", "up") == "up"
            return is_in_step and server.link.info("CLUSTER", "INFO")["cluster_state"] == "ok"

        def view(server: Server) -> frozenset[str]:
            return frozenset(" ".join([fields[0], fields[3], *fields[8:]]) for fields in server.listing())

        wait_until(lambda: len(set(map(view, self.living()))) == 1 and all(map(is_ready, self.living())))
        self.wait_for_replicas()

    def wait_for_replicas(self) -> None:
        def have_reached(master: Server, offset: int) -> bool:
            fields = master.link.info("INFO", "replication")
            replicas = [fields[f"slave{number}"] for number in range(int(fields["connected_slaves"]))]
            return all(int(replica.split("offset=")[1].split(",")[0]) >= offset for replica in replicas)

        offsets = {master: master.stat("replication", "master_repl_offset") for master in self.masters()}
        wait_until(lambda: all(have_reached(master, offset) for master, offset in offsets.items()))

    def slots_of(self, master: Server) -> list[int]:
        return [slot for slot, owner in enumerate(master.owners()) if owner == master.id]

    def write(self, values: dict[bytes, bytes], database: int = 0, extra: tuple[Word, ...] = ()) -> None:
        for master in self.masters():
            own = set(self.slots_of(master))
            writes: list[list[Word]] = [["SET", key, values[key], *extra] for key in values if slot_of(key) in own]
            master.link.ask("SELECT", database)
            assert set(master.link.pipeline(writes)) <= {b"OK"}
        self.expected |= {(database, key): value for key, value in values.items()}

    def clear(self) -> None:
        for master in self.masters():
            master.link.ask("FLUSHALL")
        self.expected.clear()

    def wrong_keys(self) -> int:
        """How many keys a client does not find with their value, or finds though they should not be there."""
        found: dict[tuple[int, bytes], bytes] = {}
        for master in self.masters():
            for database in [int(name.removeprefix("db")) for name in master.link.info("INFO", "keyspace")]:
                master.link.ask("SELECT", database)
                keys = master.link.ask("KEYS", "*")
                values = master.link.pipeline([["GET", key] for key in keys])
                found |= {(database, key): value for key, value in zip(keys, values) if isinstance(value, bytes)}
            master.link.ask("SELECT", 0)
        return sum(found.get(key) != self.expected.get(key) for key in found.keys() | self.expected.keys())

    def open_slots(self) -> int:
        marks = (part for master in self.masters() for fields in master.listing() for part in fields[8:])
        return len({mark.split("-")[0] for mark in marks if mark.startswith("[")})

    def count_made(self, moves: list[Move]) -> int:
        """How many of the moves every master knows to be made."""
        views = [master.owners() for master in self.masters()]
        return sum(all(view[slot] == target.id for view in views) for slot, _, target in moves)

    def is_whole_after(self, moves: list[Move]) -> bool:
        return self.count_made(moves) == len(moves) and not self.open_slots() and not self.wrong_keys()

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.lab.shardlab, "redis", *arguments, *self.flags],
            env=os.environ | self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def plan(self, moves: list[Move]) -> str:
        rows = "".join(f"{slot},{source.name},{target.name}\n" for slot, source, target in moves)
        return self.lab.write("plan.csv", f"slot,from,to\n{rows}")

    def start_applying(self, moves: list[Move], *flags: str) -> subprocess.Popen[str]:
        """Returns once the first move has been made."""
        run = self.start("apply", self.plan(moves), "--yes", *flags)
        assert run.stdout
        next((line for line in run.stdout if line.rstrip().endswith(" left")), None)
        return run

    def apply(self, moves: list[Move], *flags: str) -> Ending:
        return ending_of(self.start("apply", self.plan(moves), "--yes", *flags))

    @contextmanager
    def with_a_writer(self) -> Iterator[None]:
        """A client overwrites, deletes and adds keys meanwhile, and follows redirects as any client does."""
        keys = [key for database, key in self.expected if database == 0]
        has_ended = threading.Event()

        def keep_writing(links: dict[str, Link]) -> None:
            count = 0
            while not has_ended.is_set():
                count += 1
                key = keys[count * 7919 % len(keys)] + (b":new" if count % 3 == 0 else b"")
                if count % 10 == 0:
                    follow_redirects(links, ["DEL", key])
                    self.expected.pop((0, key), None)
                else:
                    follow_redirects(links, ["SET", key, count])
                    self.expected[0, key] = b"%d" % count

        with ExitStack() as stack:
            links = {each.name: Link(each.address, self.tls, self.password) for each in self.living()}
            for link in links.values():
                stack.callback(link.close)
            writer = threading.Thread(target=keep_writing, args=[links])
            writer.start()
            stack.callback(writer.join)
            stack.callback(has_ended.set)
            yield


def follow_redirects(links: dict[str, Link], command: list[Word]) -> None:
    link, is_asking = next(iter(links.values())), False
    for _ in range(2000):
        reply = link.pipeline([["ASKING"], command] if is_asking else [command])[-1]
        if not isinstance(reply, Refusal):
            return
        code, *_, address = str(reply).split()
        link, is_asking = links.get(address, link), code == "ASK"
        if code not in ("ASK", "MOVED"):
            time.sleep(0.005)
    raise RuntimeError(f"the cluster keeps refusing a write: {reply}")


def ending_of(run: subprocess.Popen[str]) -> Ending:
    assert run.stdout
    with run:
        said = run.stdout.read()
    return Ending(run.returncode, said)


@contextmanager
def tls_cluster(lab: Lab, program: str) -> Iterator[LiveCluster]:
    """Its nodes have a password, and a certificate for the name `cache.test` from an authority of their own."""

    def openssl(words: str) -> None:
        subprocess.run(["openssl", *words.split()], cwd=lab.folder, capture_output=True, check=True)

    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    openssl(f"{request} -subj /CN=authority -keyout ca.key -out ca.crt")
    extensions = "-addext subjectAltName=DNS:cache.test -addext basicConstraints=CA:FALSE"
    openssl(f"{request} -subj /CN=cache {extensions} -CA ca.crt -CAkey ca.key -keyout node.key -out node.crt")
    authority, certificate, key = (str(lab.folder / name) for name in ("ca.crt", "node.crt", "node.key"))
    context = ssl.create_default_context(cafile=authority)
    context.check_hostname = False
    context.load_cert_chain(certificate, key)
    options = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", authority]
    with ExitStack() as stack:
        cluster = LiveCluster(lab, stack, program, [*options, "--requirepass", "open up"], False, context, "open up")
        cluster.flags = ["--tls", "--cacert", authority, "--cert", certificate, "--key", key, "--sni", "cache.test"]
        yield cluster
