"""Stores keys through nutcracker, and asks each memcached which of them it holds."""

import getpass
import itertools

from .lab import Address, Lab, Owners, connect, name_of

HASHES = [
    *("one_at_a_time", "md5", "crc16", "crc32", "crc32a", "fnv1_64"),
    *("fnv1a_64", "fnv1_32", "fnv1a_32", "hsieh", "murmur", "jenkins"),
]


def store(proxy: Address, keys: list[str]) -> None:
    with connect(proxy) as link, link.makefile("rb") as replies:
        link.sendall("".join(f"set {key} 0 0 1\r\nx\r\n" for key in keys).encode())
        for key in keys:
            if (reply := replies.readline()) != b"STORED\r\n":
                raise RuntimeError(f"nutcracker answered {reply!r} for {key}")


def take_keys(server: Address | str, keys: list[str]) -> list[str]:
    """Deletes `keys` from a server, and returns those that it had."""
    with connect(server) as link, link.makefile("rb") as replies:
        link.sendall("".join(f"delete {key}\r\n" for key in keys).encode())
        return [key for key in keys if replies.readline() == b"DELETED\r\n"]


def check(lab: Lab) -> None:
    # memcached's own port is left out of labels, so some servers use it.
    servers = [lab.address(11211 if index % 4 == 0 else None) for index in range(50)]
    for host, port in servers:
        command = ["memcached", "-l", host, "-p", str(port), "-U", "0", "-t", "1", "-u", "nobody"]
        lab.servers.enter_context(lab.running(command, (host, port)))

    for distribution in ("ketama", "modula"):
        for weights, function in zip(lab.weight_sets(), itertools.cycle(lab.rng.sample(HASHES, len(HASHES)))):
            pool, proxy, stats = lab.rng.sample(servers, len(weights)), lab.address(), lab.address()
            aliased = lab.rng.choice([0, 0.5, 1])
            lines = ["pool:", f"  listen: {name_of(proxy)}", f"  hash: {function}", f"  distribution: {distribution}"]
            lines += lab.rng.choice([[], ['  hash_tag: "{}"'], ['  hash_tag: "a:"']])
            lines.append("  servers:")
            for server, weight in zip(pool, weights, strict=True):
                alias = f" {lab.word()}" if lab.rng.random() < aliased else ""
                lines.append(f"   - {name_of(server)}:{weight}{alias}")
            config = lab.write("nutcracker.yml", "\n".join(lines) + "\n")

            keys = lab.keys(1000)
            with lab.running(["nutcracker", "-c", config, "-a", stats[0], "-s", str(stats[1])], proxy):
                store(proxy, keys)
            real: Owners = dict.fromkeys(keys)
            for server in pool:
                real.update(dict.fromkeys(take_keys(server, keys), name_of(server)))
            lab.compare(f"twemproxy {distribution} {function}, {len(pool)} servers", ["--config", config], real)
        check_sockets_and_repeats(lab, distribution, servers[:3])


def check_sockets_and_repeats(lab: Lab, distribution: str, servers: list[Address]) -> None:
    """Each address is listed twice, and sockets are listed without an alias."""
    paths = [str(lab.folder / lab.word()) for _ in range(3)]
    for path in paths:
        lab.servers.enter_context(lab.running(["memcached", "-s", path, "-t", "1", "-u", getpass.getuser()], path))
    proxy, stats = lab.address(), lab.address()
    entries = [f"{path}:{lab.rng.randint(1, 3)}" for path in paths]
    entries += [f"{name_of(server)}:{lab.rng.randint(1, 3)} {lab.word()}" for server in servers * 2]
    settings = f"pool:\n  listen: {name_of(proxy)}\n  hash: md5\n  distribution: {distribution}\n  servers:\n"
    config = lab.write("nutcracker.yml", settings + "".join(f"   - {entry}\n" for entry in entries))

    keys = lab.keys(1000)
    with lab.running(["nutcracker", "-c", config, "-a", stats[0], "-s", str(stats[1])], proxy):
        store(proxy, keys)
    real: Owners = dict.fromkeys(keys)
    pool: list[Address | str] = [*paths, *servers]
    for server in pool:
        real.update(dict.fromkeys(take_keys(server, keys), name_of(server)))
    lab.compare(f"twemproxy {distribution}, sockets and repeated addresses", ["--config", config], real)
