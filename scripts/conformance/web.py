"""Sends keys through nginx and HAProxy, to servers that answer with their own address."""

import http.client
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


def ask(proxy: Address, keys: list[str]) -> Owners:
    link = http.client.HTTPConnection(*proxy, timeout=30)
    owners: Owners = {}
    for key in keys:
        link.request("GET", "/", headers={"X-Key": key.encode()})
        owners[key] = link.getresponse().read().decode()
    link.close()
    return owners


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


def haproxy_servers(lab: Lab, pool: list[Address], weights: list[int]) -> str:
    ids = lab.rng.sample(range(1, 80), len(pool))
    numbered = lab.rng.choice([0, 0.4, 1])
    lines = []
    for index, (server, weight) in enumerate(zip(pool, weights, strict=True)):
        given_id = f" id {ids[index]}" if lab.rng.random() < numbered else ""
        state = lab.rng.choice([" disabled", " backup", " weight 0"]) if index > 1 and lab.rng.random() < 0.2 else ""
        lines.append(f"  server s{index} {name_of(server)} weight {weight}{given_id}{state}\n")
    return "".join(lines)


def check_haproxy(lab: Lab) -> None:
    backends = start_backends(lab)
    functions = ["", *(name + extra for name in ("sdbm", "djb2", "wt6", "crc32") for extra in ("", " avalanche"))]
    for method in ("consistent", "map-based"):
        for weights, function in zip(lab.weight_sets(), itertools.cycle(lab.rng.sample(functions, len(functions)))):
            pool, proxy = lab.rng.sample(backends, len(weights)), lab.address()
            timeouts = "".join(f"  timeout {kind} 30s\n" for kind in ("connect", "client", "server"))
            defaults = f"global\n  maxconn 100\ndefaults\n  mode http\n{timeouts}  hash-type {method} {function}\n"
            backend = f"listen pool\n  bind {name_of(proxy)}\n  balance hdr(X-Key)\n"
            config = lab.write("haproxy.cfg", defaults + backend + haproxy_servers(lab, pool, weights))
            with lab.running(["haproxy", "-db", "-f", config], proxy):
                real = ask(proxy, lab.keys(600))
            lab.compare(f"haproxy {method} {function or 'default'}, {len(pool)} servers", ["--config", config], real)
