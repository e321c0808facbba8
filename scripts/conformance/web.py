"""Sends keys through nginx and HAProxy, to servers that answer with their own address."""

import http.client
import ipaddress
import itertools

from .lab import Address, Lab, Owners, name_of


def nginx_command(lab: Lab, name: str, http_block: str) -> list[str]:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {lab.folder}/{kind};\n" for kind in kinds)
    main = f"daemon off;\nmaster_process off;\npid {name}.pid;\nerror_log stderr;\nevents {{}}\n"
    config = lab.write(name, f"{main}http {{\naccess_log off;\nkeepalive_requests 100000;\n{temporary}{http_block}}}\n")
    return ["nginx", "-p", str(lab.folder), "-e", "stderr", "-c", config]


def start_backends(lab: Lab) -> list[Address]:
    backends = [lab.address() for _ in range(50)]
    listens = "".join(f"listen {name_of(backend)};\n" for backend in backends)
    server = f'server {{\n{listens}return 200 "$server_addr:$server_port";\n}}\n'
    lab.servers.enter_context(lab.running(nginx_command(lab, "backends.conf", server), backends[-1]))
    return backends


def ask(proxy: Address, keys: list[str], *, as_uris: bool = False) -> Owners:
    """Sends each key in the header X-Key, and as the URI too if it is one."""
    link = http.client.HTTPConnection(*proxy, timeout=30)
    owners: Owners = {}
    for key in keys:
        # Under `use_domain_only` HAProxy reads one byte past the value, so another header must follow it.
        link.request("GET", key if as_uris else "/", headers={"X-Key": key.encode(), "Accept": "*/*"})
        owners[key] = link.getresponse().read().decode()
    link.close()
    return owners


def client_addresses(lab: Lab) -> list[str]:
    """Addresses for a proxy to take as its clients'. They travel only in a header."""
    old = [str(ipaddress.IPv4Address(lab.rng.randrange(1 << 24, 224 << 24))) for _ in range(200)]
    new = [str(ipaddress.IPv6Address(0x2001 << 112 | lab.rng.getrandbits(112))) for _ in range(100)]
    return old + new


def uris(lab: Lab) -> list[str]:
    """Paths of many depths, some with a query and some with a scheme and a host."""
    drawn = []
    for _ in range(300):
        start = lab.rng.choice(["", "", f"http://{lab.word()}.test"])
        path = "".join(lab.rng.choices("abcdef//-", k=lab.rng.randint(0, 20)))
        drawn.append(f"{start}/{path}{lab.rng.choice(['', f'?v={lab.word()}', '?to=/a/b'])}")
    return drawn


def host_names(lab: Lab) -> list[str]:
    return ["".join(lab.rng.choices("abcdef..", k=lab.rng.randint(1, 16))) for _ in range(300)]


def check_nginx(lab: Lab) -> None:
    backends = start_backends(lab)
    for method in ("consistent", ""):
        for weights in lab.weight_sets():
            pool, proxy = lab.rng.sample(backends, len(weights)), lab.address()
            # The heaviest server stays up, and few go down: else nginx may give up on hashing a key.
            may_fail = [index for index in range(len(pool)) if index != weights.index(max(weights))]
            down = lab.rng.sample(may_fail, lab.rng.choice([0, (len(pool) + 3) // 5]))
            servers = "".join(
                f"server {name_of(server)} weight={weights[index]}{' down' * (index in down)};\n"
                for index, server in enumerate(pool)
            )
            upstream = f"upstream pool {{\nhash $http_x_key {method};\n{servers}}}\n"
            site = f"server {{\nlisten {name_of(proxy)};\nlocation / {{ proxy_pass http://pool; }}\n}}\n"
            command = nginx_command(lab, "nginx.conf", upstream + site)
            with lab.running(command, proxy):
                real = ask(proxy, lab.keys(600))
            title = f"nginx {method or 'plain'}, {len(pool)} servers, {len(down)} down"
            lab.compare(title, ["--config", command[-1]], real)
        for key, state in itertools.product(("$http_x_key", "$binary_remote_addr"), ("", " down")):
            check_nginx_includes(lab, backends, f"hash {key} {method}".strip(), state)
    for state in ("", " down"):
        check_nginx_includes(lab, backends, "ip_hash", state)


def check_nginx_includes(lab: Lab, backends: list[Address], balance: str, down: str) -> None:
    """The servers stand in included files, and their addresses repeat."""
    proxy, folder = lab.address(), lab.word()
    (lab.folder / folder).mkdir()
    for name, state in (("b", ""), ("a", ""), ("c", down)):
        pool = lab.rng.choices(backends[:6], k=1 if state else 5)
        lines = [f"server {name_of(server)} weight={lab.rng.randint(1, 3)}{state};\n" for server in pool]
        lab.write(f"{folder}/{name}.conf", "".join(lines))
    upstream = f"upstream pool {{\n{balance};\ninclude {folder}/*.conf;\n}}\n"
    client = "set_real_ip_from 127.0.0.0/8;\nreal_ip_header X-Key;\n"
    site = f"server {{\nlisten {name_of(proxy)};\n{client}location / {{ proxy_pass http://pool; }}\n}}\n"
    command = nginx_command(lab, "nginx.conf", upstream + site)
    with lab.running(command, proxy):
        real = ask(proxy, client_addresses(lab))
    lab.compare(f"nginx {balance}, included and repeated servers{down}", ["--config", command[-1]], real)


def haproxy_servers(lab: Lab, pool: list[Address], weights: list[int]) -> str:
    ids = lab.rng.sample(range(1, 80), len(pool))
    numbered = lab.rng.choice([0, 0.4, 1])
    lines = []
    for index, (server, weight) in enumerate(zip(pool, weights, strict=True)):
        given_id = f" id {ids[index]}" if lab.rng.random() < numbered else ""
        state = lab.rng.choice([" disabled", " backup", " weight 0"]) if index > 1 and lab.rng.random() < 0.2 else ""
        lines.append(f"  server s{index} {name_of(server)} weight {weight}{given_id}{state}\n")
    return "".join(lines)


def compare_haproxy(lab: Lab, title: str, hash_type: str, backend: str, keys: list[str]) -> None:
    proxy = lab.address()
    timeouts = "".join(f"  timeout {kind} 30s\n" for kind in ("connect", "client", "server"))
    defaults = f"global\n  maxconn 100\ndefaults\n  mode http\n{timeouts}  hash-type {hash_type}\n"
    config = lab.write("haproxy.cfg", f"{defaults}listen pool\n  bind {name_of(proxy)}\n{backend}")
    with lab.running(["haproxy", "-db", "-f", config], proxy):
        real = ask(proxy, keys, as_uris=all("/" in key for key in keys))
    lab.compare(f"haproxy {hash_type.strip()}, {title}", ["--config", config], real)


def check_haproxy(lab: Lab) -> None:
    backends = start_backends(lab)
    functions = ["", *(name + extra for name in ("sdbm", "djb2", "wt6", "crc32") for extra in ("", " avalanche"))]
    for method in ("consistent", "map-based"):
        for weights, function in zip(lab.weight_sets(), itertools.cycle(lab.rng.sample(functions, len(functions)))):
            pool = lab.rng.sample(backends, len(weights))
            backend = "  balance hdr(X-Key)\n" + haproxy_servers(lab, pool, weights)
            compare_haproxy(lab, f"{len(pool)} servers", f"{method} {function}", backend, lab.keys(600))

        for balance, keys in haproxy_key_settings(lab):
            # The addresses repeat.
            pool = lab.rng.choices(backends[:6], k=10)
            backend = f"  http-request set-src hdr(X-Key)\n  balance {balance}\n"
            if method == "map-based":
                backend += "  hash-balance-factor 110\n"
            backend += haproxy_servers(lab, pool, [lab.rng.randint(1, 9) for _ in pool])
            compare_haproxy(lab, f"balance {balance}", f"{method} {lab.rng.choice(functions)}", backend, keys)

        for option in ("option allbackups", "no option allbackups"):
            backend = f"  balance hdr(X-Key)\n  {option}\n"
            for index, state in enumerate(["disabled", "backup disabled", "backup", "backup weight 3", "backup"]):
                backend += f"  server s{index} {name_of(backends[index])} {state}\n"
            compare_haproxy(lab, f"only backups, {option}", method, backend, lab.keys(300))

        # A template's servers share an address, so the proxy itself says which one it took.
        first, address = lab.rng.randint(2, 9), name_of(backends[0])
        backend = "  balance hdr(X-Key)\n  http-response return status 200 content-type text/plain lf-string %s\n"
        backend += f"  server-template a {lab.rng.randint(2, 9)} {address}\n"
        backend += f"  server-template b {first}-{first + 3} {address} weight 2\n"
        compare_haproxy(lab, "server-template", method, backend, lab.keys(600))


def haproxy_key_settings(lab: Lab) -> list[tuple[str, list[str]]]:
    """Each `balance` that changes the key, with keys for it."""
    depth, length = f"depth {lab.rng.randint(1, 3)}", f"len {lab.rng.randint(3, 14)}"
    cuts = ["", "whole", "path-only", depth, length, f"whole {depth}", f"path-only whole {length} {depth}"]
    return [
        *((f"uri {cut}".strip(), uris(lab)) for cut in cuts),
        *((f"hash {sample}", uris(lab)) for sample in ("path", "pathq", "url")),
        *((method, client_addresses(lab)) for method in ("source", "hash src", "hash req.hdr_ip(X-Key)")),
        ("hdr(X-Key) use_domain_only", host_names(lab)),
    ]
