"""Asks client libraries in Python and Ruby, and Varnish, where keys go. No cache or backend is connected to."""

import importlib
import json
import subprocess
from collections.abc import Iterator

from .lab import Address, Lab, Owners, name_of
from .web import ask

# Each script reads the nodes' weights, the names of those that are down and the keys, and prints each key's node.
RUBY_START = 'require "json"; weights, down, keys = JSON.parse(STDIN.read.force_encoding("UTF-8"))'
DALLI = """
require "dalli"
ring = Dalli::Client.new(weights.map { |name, weight| weight == 1 ? name : "#{name}:#{weight}" }).send(:ring)
# The real method would connect.
ring.servers.each { |server| server.define_singleton_method(:alive?) { !down.include?(name) } }
owners = keys.map { |key| ring.server_for_key(key).name rescue nil }
"""
REDIS_RB = """
require "redis"
require "redis/distributed"
client = Redis::Distributed.new(weights.keys)
owners = keys.map { |key| client.node_for(key).id }
"""


def clusters(lab: Lab) -> Iterator[dict[str, int]]:
    """Each server's name and weight."""
    for weights in lab.weight_sets():
        yield {name_of(lab.address(lab.rng.choice([11211, None]))): weight for weight in weights}


def bare_hosts(lab: Lab) -> dict[str, str]:
    """The name that a client gives each server, and the shorter one that it is given."""
    return {f"{host}:11211": host for host in (lab.word() for _ in range(5))}


def compare_short_names(lab: Lab, scheme: str, short_names: dict[str, str], real: Owners) -> None:
    nodes = lab.write("nodes.txt", "\n".join(short_names.values()))
    owners: Owners = {key: short_names[str(owner)] for key, owner in real.items()}
    lab.compare(f"{scheme}, names that the client completes", ["--scheme", scheme, "--nodes", nodes], owners)


def compare(lab: Lab, scheme: str, weights: dict[str, int], down: list[str], real: Owners) -> None:
    rows = "".join(f"{name},{weight},{'down' if name in down else 'up'}\n" for name, weight in weights.items())
    flags = ["--scheme", scheme, "--nodes", lab.write("nodes.csv", f"name,weight,state\n{rows}")]
    lab.compare(f"{scheme}, {len(weights)} nodes, {len(down)} down", flags, real)


def some_down(lab: Lab, weights: dict[str, int]) -> list[str]:
    """The heaviest node stays up."""
    may_fail = sorted(weights, key=weights.__getitem__)[:-1]
    return lab.rng.sample(may_fail, lab.rng.choice([0, (len(weights) + 3) // 5]))


def ask_ruby(script: str, weights: dict[str, int], down: list[str], keys: list[str]) -> Owners:
    command = ["ruby", "-W0", "-e", RUBY_START, "-e", script, "-e", "puts JSON.generate(owners)"]
    answer = subprocess.run(
        command, input=json.dumps([weights, down, keys]), capture_output=True, text=True, check=True
    )
    return dict(zip(keys, json.loads(answer.stdout), strict=True))


def check_pymemcache(lab: Lab) -> None:
    for weights in clusters(lab):
        client = importlib.import_module("pymemcache").HashClient(list(weights))
        down = some_down(lab, weights)
        for name in down:
            client.hasher.remove_node(name)
        compare(lab, "pymemcache", weights, down, {key: client.hasher.get_node(key) for key in lab.keys(500)})
    hosts = bare_hosts(lab)
    client = importlib.import_module("pymemcache").HashClient(list(hosts.values()))
    compare_short_names(lab, "pymemcache", hosts, {key: client.hasher.get_node(key) for key in lab.keys(500)})


def check_uhashring(lab: Lab) -> None:
    for scheme, options in [("uhashring", {}), ("uhashring:hash_fn=ketama", {"hash_fn": "ketama"})]:
        for weights in clusters(lab):
            ring = importlib.import_module("uhashring").HashRing(weights, **options)
            compare(lab, scheme, weights, [], {key: ring.get_node(key) for key in lab.keys(2000)})


def check_dalli(lab: Lab) -> None:
    for weights in clusters(lab):
        down = some_down(lab, weights)
        compare(lab, "dalli", weights, down, ask_ruby(DALLI, weights, down, lab.keys(2000)))
    hosts = bare_hosts(lab)
    compare_short_names(lab, "dalli", hosts, ask_ruby(DALLI, dict.fromkeys(hosts.values(), 1), [], lab.keys(500)))


def check_redis_rb(lab: Lab) -> None:
    version = subprocess.check_output(["ruby", "-r", "redis", "-e", "print Redis::VERSION"], text=True)
    if not version.startswith("4."):
        raise RuntimeError(f"this check needs redis-rb 4, as in Debian 12, and not {version}")
    for servers in clusters(lab):
        weights = {f"redis://{name}/0": weight for name, weight in servers.items()}
        compare(lab, "redis-rb:version=4", weights, [], ask_ruby(REDIS_RB, weights, [], lab.keys(2000)))
    urls = {"redis://a:6379/0": "redis://a", "redis://b:7000/0": "redis://b:7000", "redis://c:6379/2": "redis://c/2"}
    real = ask_ruby(REDIS_RB, dict.fromkeys(urls.values(), 1), [], lab.keys(500))
    compare_short_names(lab, "redis-rb:version=4", urls, real)


def check_varnish(lab: Lab) -> None:
    for count, replicas in [(3, 67), (16, 67), (lab.rng.randint(2, 40), lab.rng.randint(5, 200))]:
        # Numbered names share points, which tests the rule for ties.
        weights = {f"cache{number}": lab.rng.choice([1, 1, 3]) for number in range(1, count + 1)}
        down, proxy = some_down(lab, weights), lab.address()
        backends = "".join(
            f'backend {name} {{ .host = "{proxy[0]}"; .port = "{proxy[1] + 10000}"; }}\n' for name in weights
        )
        additions = "".join(f"ring.add_backend({name}, weight={weight});\n" for name, weight in weights.items())
        config = f"""vcl 4.1;
            import directors;
            {backends}
            sub vcl_init {{ new ring = directors.shard(); {additions} ring.reconfigure(replicas={replicas}); }}
            sub vcl_recv {{ return (synth(200)); }}
            sub vcl_synth {{ set resp.body = ring.backend(by=KEY, key=ring.key(req.http.X-Key)); return (deliver); }}
        """
        health = "".join(f"backend.set_health {name} sick\n" for name in down)
        start = lab.write("start.cli", f"vcl.load ring {lab.write('ring.vcl', config)}\nvcl.use ring\nstart\n{health}")
        # Its worker process ends when the manager does.
        command = ["varnishd", "-F", "-j", "none", "-T", "none", "-s", "malloc,1m", "-f", "", "-I", start]
        with lab.running([*command, "-n", str(lab.folder / lab.word()), "-a", name_of(proxy)], proxy):
            real = ask_once_sick(proxy, down, lab.keys(1000))
        compare(lab, f"varnish:vnodes={replicas}", weights, down, real)


def ask_once_sick(proxy: Address, down: list[str], keys: list[str]) -> Owners:
    """Varnish serves a moment before it has marked the backends as sick."""
    for _ in range(10):
        real = ask(proxy, keys)
        if not set(down) & set(real.values()):
            break
    return real
