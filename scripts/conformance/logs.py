"""Has nginx and HAProxy log mixed traffic, and holds the counts from their logs to what the servers answered."""

import http.client
import json
import time
from collections import Counter
from pathlib import Path

from . import web
from .lab import Address, Lab, name_of

# Each request is a host and a URI.
Requests = list[tuple[str, str]]

# `pool` hashes, and `other` has a server of its own.
LOCATIONS = [
    "location = /a { return 204; }",
    "location = /b/a.png { proxy_pass http://other; }",
    "location /a/ { proxy_pass http://pool; }",
    "location /a/b/ { proxy_pass http://other; }",
    "location ^~ /b/ { proxy_pass http://pool; }",
    r"location ~ \.png$ { proxy_pass http://pool; }",
    r"location ~* \.css$ { return 404; }",
    r"location /c { proxy_pass http://other; location ~ /b/ { proxy_pass http://pool; } }",
    "location /b/c { rewrite ^/b/c/a /elsewhere permanent; proxy_pass http://pool; }",
]
NGINX_KEYS = ["$request_uri", "$uri", "$host$request_uri", "${host}:$uri$is_args$args", "$arg_v$uri"]
HOSTS = ["shop.test", "SHOP.test:80", "www.shop.test", "admin.test", "unknown.test"]


def draw_requests(lab: Lab) -> Requests:
    requests = []
    for _ in range(800):
        folders = "".join(lab.rng.choices(["/a", "/b", "/c", "/%61", "//b", "/x/.."], k=lab.rng.randint(0, 3)))
        file = lab.rng.choice(["/a", "/", "/a.png", "/s.CSS", f"/{lab.word()}", f"/{lab.word()}.png"])
        query = lab.rng.choice(["", "", f"?v={lab.word()}", "?x=1&V=2"])
        start = lab.rng.choice(["", "", "", "http://shop.test"])
        requests.append(("shop.test" if start else lab.rng.choice(HOSTS), start + folders + file + query))
    return requests


def send(proxy: Address, requests: Requests, log: Path) -> Counter[str]:
    """Returns how often each answer came, once every request is in the log."""
    link = http.client.HTTPConnection(*proxy, timeout=30)
    answers: Counter[str] = Counter()
    for host, uri in requests:
        link.request("GET", uri, headers={"Host": host})
        answers[link.getresponse().read().decode()] += 1
    link.close()
    deadline = time.monotonic() + 30
    while log.read_text().count('"GET ') < len(requests) and time.monotonic() < deadline:
        time.sleep(0.01)
    return answers


def compare(lab: Lab, title: str, config: str, log: Path, real: dict[str, int], *, names_servers: bool) -> None:
    answer = json.loads(lab.output("check", "--config", config, "--keys", str(log), "--format", "json"))
    ours = {node["name"]: node["requests"] for node in answer["nodes"]}
    read, hashed = answer["input"]["files"][0], sum(real.values())
    is_sure = (read["in_doubt"], read["disagreeing"], read["compared"]) == (0, 0, hashed * names_servers)
    lab.record(f"{title}: {hashed} of {read['rows']} requests are hashed", hashed > 0 and ours == real and is_sure)


def check_nginx(lab: Lab) -> None:
    other, *pool = web.start_backends(lab)[:6]
    servers = "".join(f"server {name_of(server)};\n" for server in pool)
    variables = ["request", "status", "host"]
    fields = ",".join(f'"{name}":"${name}"' for name in variables)
    formats = f"log_format plain escape=json '{{{fields}}}';\n"
    formats += f"""log_format named escape=json '{{{fields},"upstream_addr":"$upstream_addr"}}';\n"""
    for key in NGINX_KEYS * 2:
        proxy, logs = lab.address(), {name: lab.folder / lab.word() for name in ("combined", "plain", "named")}
        root = f"location / {{ proxy_pass http://{lab.rng.choice(['pool', 'other'])}; }}"
        locations = "\n".join([root, *lab.rng.sample(LOCATIONS, 7)])
        logging = "".join(f"access_log {path} {name};\n" for name, path in logs.items())
        start = f"server {{\nlisten {name_of(proxy)};\n{logging}"
        sites = f"{start}server_name .shop.test;\n{locations}\n}}\n"
        # The combined format has no host.
        if "host" in key:
            sites += f"{start}server_name admin.test;\nlocation / {{ proxy_pass http://other; }}\n}}\n"
            del logs["combined"]
        upstreams = f"upstream pool {{\nhash {key} consistent;\n{servers}}}\n"
        upstreams += f"upstream other {{\nserver {name_of(other)};\n}}\n"
        command = web.nginx_command(lab, "nginx.conf", formats + upstreams + sites)
        with lab.running(command, proxy):
            answers = send(proxy, draw_requests(lab), logs["named"])
        real = {name_of(server): answers[name_of(server)] for server in pool}
        for name, log in logs.items():
            compare(lab, f"nginx hash {key}, {name} log", command[-1], log, real, names_servers=name == "named")


def check_haproxy(lab: Lab) -> None:
    other, *pool = web.start_backends(lab)[:6]
    servers = "".join(f"  server s{index} {name_of(server)}\n" for index, server in enumerate(pool))
    for balance in ("uri", "uri whole", "uri path-only depth 2", "hash pathq"):
        proxy = lab.address()
        start = "global\n  log stdout format raw local0\ndefaults\n  mode http\n  log global\n  option httplog\n"
        start += "".join(f"  timeout {kind} 30s\n" for kind in ("connect", "client", "server"))
        rules = "  http-request deny if { path_end .CSS }\n  use_backend other if { path_beg /c }\n"
        frontend = f"frontend web\n  bind {name_of(proxy)}\n{rules}  default_backend pool\n"
        backends = f"backend pool\n  balance {balance}\n  hash-type consistent\n{servers}"
        backends += f"backend other\n  server s0 {name_of(other)}\n"
        config = lab.write("haproxy.cfg", start + frontend + backends)
        output = lab.folder / f"{name_of(proxy)}.log"
        with lab.running(["haproxy", "-db", "-f", config], proxy):
            answers = send(proxy, draw_requests(lab), output)
        real = {name_of(server): answers[name_of(server)] for server in pool}
        compare(lab, f"haproxy balance {balance}, httplog", config, output, real, names_servers=True)


def check(lab: Lab) -> None:
    check_nginx(lab)
    check_haproxy(lab)
