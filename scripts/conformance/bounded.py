"""Holds requests open behind HAProxy and Envoy, to compare their bounds on load with the route `bounded`."""

import http.client
import json
import select
import socket
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack

from . import envoy
from .lab import Address, Lab, connect, name_of

REQUESTS = 400


def listen(stack: ExitStack, address: Address) -> socket.socket:
    return stack.enter_context(socket.create_server(address, backlog=128))


def send_all(
    proxy: Address, backends: list[socket.socket], keys: list[str], in_flight: int, count_open: Callable[[], int]
) -> list[str]:
    """The backend that took each key. A request is sent only once the proxy has let go of the oldest."""
    held: deque[tuple[socket.socket, socket.socket]] = deque()
    taken = []
    try:
        for key in keys:
            if len(held) == in_flight:
                client, upstream = held.popleft()
                with client, upstream:
                    upstream.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
                    client.recv(4096)
                deadline = time.monotonic() + 30
                while count_open() != len(held):
                    if time.monotonic() > deadline:
                        raise RuntimeError("the proxy did not let go of a request that was answered")
            client = connect(proxy)
            client.sendall(f"GET {key} HTTP/1.1\r\nhost: test\r\nx-key: {key}\r\nconnection: close\r\n\r\n".encode())
            (backend,) = select.select(backends, [], [], 30)[0]
            upstream, _ = backend.accept()
            upstream.settimeout(30)
            upstream.recv(4096)
            held.append((client, upstream))
            taken.append(name_of(backend.getsockname()))
    finally:
        for pair in held:
            for link in pair:
                link.close()
    return taken


def draw_keys(lab: Lab) -> list[str]:
    paths = [f"/{lab.word()}" for _ in range(100)]
    return lab.rng.choices(paths, weights=[1 / rank for rank in range(1, 101)], k=REQUESTS)


def compare(lab: Lab, title: str, flags: list[str], keys: list[str], real: list[str]) -> None:
    """A replay gives counts, so it is asked about ever longer parts of the requests."""
    wrong = []
    lengths = range(20, len(keys) + 1, 20)
    for length in lengths:
        path = lab.write("keys.txt", "".join(f"{key}\n" for key in keys[:length]))
        answer = lab.output("replay", *flags, "--keys", path, "--keys-format", "lines", "--format", "json")
        run = json.loads(answer)["runs"][0]
        if Counter({node["name"]: node["requests"] for node in run["nodes"]}) != Counter(real[:length]):
            wrong.append(length)
    off_owner = f"{run['off_owner']:.0%} off their owner"
    lab.record(f"{title}, {off_owner}: {len(lengths) - len(wrong)} of {len(lengths)} counts", not wrong)


def haproxy_case(lab: Lab, weights: list[int], percent: int, in_flight: int) -> None:
    proxy, stats, keys = lab.address(), lab.address(), draw_keys(lab)
    addresses = [lab.address() for _ in weights]
    servers = [f"  server s{n} {name_of(addresses[n])} weight {weight}\n" for n, weight in enumerate(weights)]
    config = lab.write(
        "haproxy.cfg",
        f"global\n  nbthread 1\n  stats socket ipv4@{name_of(stats)}\n"
        "defaults\n  mode http\n  option httpclose\n  timeout connect 30s\n  timeout client 90s\n  timeout server 90s\n"
        f"listen pool\n  bind {name_of(proxy)}\n  balance uri\n  hash-type consistent\n"
        f"  hash-balance-factor {percent}\n{''.join(servers)}",
    )

    def count_open() -> int:
        with connect(stats) as link, link.makefile() as lines:
            link.sendall(b"show stat -1 4 -1\n")
            return sum(int(line.split(",")[4]) for line in lines if line.startswith("pool,"))

    with ExitStack() as stack:
        backends = [listen(stack, address) for address in addresses]
        stack.enter_context(lab.running(["haproxy", "-db", "-f", config], stats))
        real = send_all(proxy, backends, keys, in_flight, count_open)
    route = f"bounded:factor={percent / 100},in_flight={in_flight}"
    compare(lab, f"HAProxy, weights {weights}, {route}", ["--config", config, "--route", route], keys, real)


def check_haproxy(lab: Lab) -> None:
    haproxy_case(lab, [1] * 6, 110, 20)
    for _ in range(3):
        weights = [lab.rng.randint(1, 40) for _ in range(lab.rng.randint(3, 9))]
        haproxy_case(lab, weights, lab.rng.choice([101, 125, 150]), lab.rng.randint(5, 60))


def envoy_case(lab: Lab, title: str, policy: envoy.Json, in_flight: int | None) -> None:
    """With no `in_flight`, the route is left to the config, whose default is 100."""
    proxy, admin, keys = lab.address(), lab.address(), draw_keys(lab)
    hosts = [envoy.Host(lab.address(), lab.rng.randint(1, 5)) for _ in range(lab.rng.randint(4, 9))]

    def count_open() -> int:
        link = http.client.HTTPConnection(*admin, timeout=30)
        try:
            link.request("GET", "/stats?filter=^cluster.pool.upstream_rq_active$")
            return int(link.getresponse().read().split()[-1])
        finally:
            link.close()

    with ExitStack() as stack:
        backends = [listen(stack, host.address) for host in hosts]
        stack.enter_context(envoy.running(lab, proxy, envoy.http_filter(), policy, hosts, admin))
        real = send_all(proxy, backends, keys, in_flight or 100, count_open)
    flags = ["--config", str(lab.folder / "envoy.json")]
    if in_flight:
        flags += ["--route", f"bounded:factor=1.1,in_flight={in_flight}"]
    compare(lab, f"Envoy, {title}, {len(hosts)} hosts", flags, keys, real)


def check_envoy(lab: Lab) -> None:
    bound = {"consistent_hashing_lb_config": {"hash_balance_factor": 110}}
    for name in ("RING_HASH", "MAGLEV"):
        envoy_case(lab, name, {"lb_policy": name, "common_lb_config": bound}, lab.rng.randint(10, 60))
    ring = {"@type": "type.googleapis.com/envoy.extensions.load_balancing_policies.ring_hash.v3.RingHash"}

    def typed(settings: envoy.Json) -> envoy.Json:
        extension = {"name": "envoy.load_balancing_policies.ring_hash", "typed_config": settings}
        return {"load_balancing_policy": {"policies": [{"typed_extension_config": extension}]}}

    envoy_case(lab, "a typed policy", typed({**ring, **bound}), None)
    envoy_case(lab, "a typed policy's older field", typed({**ring, "hash_balance_factor": 110}), None)
