"""Sends keys through Envoy, both as an HTTP header and as Redis commands."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass

from . import redis, web
from .lab import Address, Lab, Owners, connect, name_of

Json = dict[str, object]
EXTENSIONS = "type.googleapis.com/envoy.extensions.filters"


@dataclass
class Host:
    address: Address
    weight: int
    is_up: bool = True
    alias: str = ""


def socket_address(address: Address) -> Json:
    return {"socket_address": {"address": address[0], "port_value": address[1]}}


def endpoint(host: Host) -> Json:
    return {
        "endpoint": {"address": socket_address(host.address)},
        "load_balancing_weight": host.weight,
        "health_status": "HEALTHY" if host.is_up else "UNHEALTHY",
        "metadata": {"filter_metadata": {"envoy.lb": {"hash_key": host.alias}} if host.alias else {}},
    }


def draw_policy(lab: Lab, scheme: str) -> tuple[Json, list[str]]:
    """A cluster's settings for `scheme`, and the same as options of a spec."""
    if scheme == "envoy-maglev":
        size = lab.rng.choice([251, 65537])
        return {"lb_policy": "MAGLEV", "maglev_lb_config": {"table_size": size}}, [f"table_size={size}"]
    size, function = lab.rng.choice([64, 1024, 5000]), lab.rng.choice(["xx_hash", "murmur_hash_2"])
    ring = {"minimum_ring_size": size, "hash_function": function.upper()}
    options = [f"minimum_ring_size={size}", f"hash_function={function}"]
    return {"lb_policy": "RING_HASH", "ring_hash_lb_config": ring}, options


def http_filter() -> Json:
    route = {"cluster": "pool", "hash_policy": [{"header": {"header_name": "x-key"}}]}
    site = {
        "name": "all",
        "domains": ["*"],
        "routes": [{"match": {"prefix": "/"}, "route": {**route, "timeout": "90s"}}],
    }
    return {
        "@type": f"{EXTENSIONS}.network.http_connection_manager.v3.HttpConnectionManager",
        "stat_prefix": "http",
        "route_config": {"virtual_hosts": [site]},
        "http_filters": [{"name": "router", "typed_config": {"@type": f"{EXTENSIONS}.http.router.v3.Router"}}],
    }


def redis_filter(hashes_tags: bool) -> Json:
    return {
        "@type": f"{EXTENSIONS}.network.redis_proxy.v3.RedisProxy",
        "stat_prefix": "redis",
        "settings": {"op_timeout": "30s", "enable_hashtagging": hashes_tags},
        "prefix_routes": {"catch_all_route": {"cluster": "pool"}},
    }


def running(
    lab: Lab, proxy: Address, protocol: Json, policy: Json, hosts: list[Host], admin: Address | None = None
) -> AbstractContextManager[object]:
    chain = {"filters": [{"name": "filter", "typed_config": protocol}]}
    listener = {"address": socket_address(proxy), "filter_chains": [chain]}
    assignment = {"cluster_name": "pool", "endpoints": [{"lb_endpoints": [endpoint(host) for host in hosts]}]}
    cluster = {"name": "pool", "connect_timeout": "30s", "load_assignment": assignment, **policy}
    whole: Json = {"static_resources": {"listeners": [listener], "clusters": [cluster]}}
    if admin:
        whole["admin"] = {"address": socket_address(admin)}
    config = lab.write("envoy.json", json.dumps(whole))
    return lab.running(["envoy", "-c", config, "--disable-hot-restart", "--concurrency", "1"], proxy)


def compare(lab: Lab, scheme: str, options: list[str], hosts: list[Host], real: Owners) -> None:
    rows = [f"{name_of(host.address)},{host.weight},{'up' if host.is_up else 'down'},{host.alias}\n" for host in hosts]
    nodes = lab.write("nodes.csv", "name,weight,state,alias\n" + "".join(rows))
    spec, down = f"{scheme}:{','.join(options)}", sum(not host.is_up for host in hosts)
    lab.compare(f"{spec}, {len(hosts)} hosts, {down} down", ["--scheme", spec, "--nodes", nodes], real)
    lab.compare("the same from its config", ["--config", str(lab.folder / "envoy.json")], real)


def check_http(lab: Lab, scheme: str, backends: list[Address]) -> None:
    for weights in lab.weight_sets():
        # With more than half of the hosts down, Envoy panics and uses them all.
        share_down, share_aliased = lab.rng.choice([0, 0, 0.2, 0.7]), lab.rng.choice([0, 0.5])
        hosts: list[Host] = []
        for address, weight in zip(lab.rng.sample(backends, len(weights)), weights, strict=True):
            is_up = not hosts or lab.rng.random() >= share_down
            hosts.append(Host(address, weight, is_up, lab.word() if lab.rng.random() < share_aliased else ""))
        proxy, (policy, options) = lab.address(), draw_policy(lab, scheme)
        with running(lab, proxy, http_filter(), policy, hosts):
            real = web.ask(proxy, lab.keys(600))
        compare(lab, scheme, options, hosts, real)


def store(proxy: Address, keys: list[str]) -> None:
    with connect(proxy) as link, link.makefile("rb") as replies:
        for key in keys:
            link.sendall(f"*3\r\n$3\r\nSET\r\n${len(key.encode())}\r\n{key}\r\n$1\r\nx\r\n".encode())
            if (reply := replies.readline()) != b"+OK\r\n":
                raise RuntimeError(f"Envoy answered {reply!r} for {key}")


def check_redis_proxy(lab: Lab, scheme: str, servers: list[Address]) -> None:
    for hashes_tags in (False, True):
        hosts = [Host(server, lab.rng.randint(1, 5)) for server in servers]
        proxy, (policy, options), keys = lab.address(), draw_policy(lab, scheme), lab.keys(600)
        with running(lab, proxy, redis_filter(hashes_tags), policy, hosts):
            store(proxy, keys)
        real: Owners = dict.fromkeys(keys)
        for server in servers:
            real.update(dict.fromkeys(redis.ask(server, "keys", "*").split(), name_of(server)))
            redis.ask(server, "flushall")
        options += ["filter=redis_proxy", f"enable_hashtagging={str(hashes_tags).lower()}"]
        compare(lab, scheme, options, hosts, real)


def check(lab: Lab) -> None:
    backends, servers = web.start_backends(lab), [lab.address() for _ in range(5)]
    for host, port in servers:
        command = ["redis-server", "--bind", host, "--port", str(port), "--protected-mode", "no", "--save", ""]
        lab.servers.enter_context(lab.running(command, (host, port)))
    for scheme in ("envoy-ring", "envoy-maglev"):
        check_http(lab, scheme, backends)
        check_redis_proxy(lab, scheme, servers)
