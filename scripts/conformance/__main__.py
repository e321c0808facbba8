"""Compare shardlab with the real programs, on freshly drawn clusters and keys."""

import argparse
import ctypes.util
import importlib.util
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import (
    apply,
    bounded,
    cassandra_driver,
    clients,
    collector,
    diagnosis,
    envoy,
    failover,
    libraries,
    logs,
    opensearch,
    redis,
    reshard,
    twemproxy,
    web,
)
from .lab import Lab

# Each check, the programs or libraries that it needs, and their Debian packages.
SYSTEMS = {
    "redis": (redis.check, ["redis-server", "redis-cli"], "redis-server"),
    "diagnosis": (diagnosis.check, ["redis-server", "redis-cli"], "redis-server"),
    "collector": (collector.check, ["redis-server", "redis-cli", "openssl"], "redis-server openssl"),
    "apply": (apply.check, ["redis-server", "openssl"], "redis-server openssl"),
    "failover": (failover.check, ["redis-server"], "redis-server"),
    "twemproxy": (twemproxy.check, ["nutcracker", "memcached"], "nutcracker memcached"),
    "nginx": (web.check_nginx, ["nginx"], "nginx"),
    "haproxy": (web.check_haproxy, ["haproxy", "nginx"], "haproxy nginx"),
    "logs": (logs.check, ["haproxy", "nginx"], "haproxy nginx"),
    "envoy": (envoy.check, ["envoy", "nginx", "redis-server", "redis-cli"], "nginx redis-server"),
    "haproxy-bound": (bounded.check_haproxy, ["haproxy"], "haproxy"),
    "envoy-bound": (bounded.check_envoy, ["envoy"], ""),
    "libmemcached": (libraries.check_libmemcached, ["libmemcached"], "libmemcached11"),
    "kafka": (libraries.check_kafka, ["librdkafka"], "librdkafka1"),
    "pymemcache": (clients.check_pymemcache, ["python:pymemcache"], "python3-pymemcache"),
    "uhashring": (clients.check_uhashring, ["python:uhashring"], "python3-uhashring"),
    "dalli": (clients.check_dalli, ["ruby", "ruby:dalli"], "ruby ruby-dalli"),
    "redis-rb": (clients.check_redis_rb, ["ruby", "ruby:redis"], "ruby ruby-redis"),
    "varnish": (clients.check_varnish, ["varnishd"], "varnish"),
    "cassandra": (cassandra_driver.check, ["python:cassandra"], "python3-cassandra"),
    "opensearch": (opensearch.check, ["opensearch"], "opensearch"),
    "reshard": (reshard.check, ["redis-server", "redis-cli"], "redis-server"),
}
# One needs a gigabyte of memory for each node, and the other takes times, so they run only when they are named.
OPTIONAL = ["opensearch", "reshard"]


def is_installed(need: str) -> bool:
    if need.startswith("python:"):
        return importlib.util.find_spec(need.removeprefix("python:")) is not None
    if need.startswith("ruby:"):
        loading = ["ruby", "-r", need.removeprefix("ruby:"), "-e", ""]
        return subprocess.run(loading, capture_output=True, check=False).returncode == 0
    return bool(ctypes.util.find_library(need[3:]) if need.startswith("lib") else shutil.which(need))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance.sh", description=__doc__)
    parser.add_argument("--shardlab", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    parser.add_argument("--only", choices=SYSTEMS, action="append", help=f"default: all but {OPTIONAL}")
    parser.add_argument(
        "--server", action="append", default=[], help="another redis-server or valkey-server for collector and apply"
    )
    arguments = parser.parse_args()
    names = arguments.only or [name for name in SYSTEMS if name not in OPTIONAL]

    os.environ["PATH"] += os.pathsep + "/usr/sbin"
    missing = [SYSTEMS[name][2] for name in names if not all(map(is_installed, SYSTEMS[name][1]))]
    if missing:
        print(f"programs are missing; on Debian: apt-get install {' '.join(missing)}", file=sys.stderr)
        if {"envoy", "envoy-bound"} & set(names) and not is_installed("envoy"):
            print("Debian has no Envoy; put an `envoy` on the PATH, or leave it out with --only", file=sys.stderr)
        if "opensearch" in names and not is_installed("opensearch"):
            print("Debian has no OpenSearch; put the `bin` of its archive on the PATH", file=sys.stderr)
        return 2

    # Leave by an exception, so that the servers are stopped.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(2))
    print(f"seed {arguments.seed}")
    outcomes: list[bool] = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
            rng = random.Random(f"{arguments.seed} {name}")
            lab = Lab(arguments.shardlab.resolve(), Path(folder), rng, servers, ["redis-server", *arguments.server])
            SYSTEMS[name][0](lab)
            outcomes += lab.outcomes
    print(f"conformance: {outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


sys.exit(main())
