"""Starts a real OpenSearch cluster of two nodes, and asks it on which shard and nodes each document is."""

import json
import os
import shutil
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from .lab import Address, Lab, name_of
from .redis import wait_until

NODES = 2
# The count of shards, of routing shards if it is set, and of replicas.
INDICES = [(1, None, 1), (5, None, 1), (7, None, 0), (16, None, 1), (12, 36, 0), (6, 6, 1)]


def start(lab: Lab) -> Address:
    program = Path(shutil.which("opensearch") or "").resolve()
    host = lab.address()[0]
    ports = lab.rng.sample(range(12000, 22000), 2 * NODES)
    for node in range(NODES):
        folder = lab.folder / f"node{node}"
        shutil.copytree(program.parents[1] / "config", folder / "config")
        settings = {
            "node.name": f"node {node}",
            "path.data": str(folder / "data"),
            "path.logs": str(folder / "logs"),
            "network.host": host,
            "http.port": ports[node],
            "transport.port": ports[NODES + node],
            "discovery.seed_hosts": [f"{host}:{port}" for port in ports[NODES:]],
            "cluster.initial_cluster_manager_nodes": ["node 0"],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "cluster.routing.rebalance.enable": "none",
        }
        lines = (f"{name}: {json.dumps(value)}\n" for name, value in settings.items())
        (folder / "config" / "opensearch.yml").write_text("".join(lines))
        environment = [f"OPENSEARCH_PATH_CONF={folder / 'config'}", "OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m"]
        lab.servers.enter_context(lab.running(["env", *environment, os.fspath(program)], (host, ports[node]), 300))
    return host, ports[0]


def call(server: Address, method: str, path: str, body: str | None = None) -> str:
    data = None if body is None else body.encode()
    url, headers = f"http://{name_of(server)}/{path}", {"Content-Type": "application/json"}
    # A proxy from the environment must not be used for loopback.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, data, headers, method=method), timeout=120) as response:
        return str(response.read().decode())


def is_green(server: Address) -> bool:
    try:
        health = json.loads(call(server, "GET", "_cluster/health"))
    except urllib.error.HTTPError:
        return False
    return bool(health["status"] == "green" and health["number_of_nodes"] == NODES)


def compare(lab: Lab, server: Address, index: str, options: str, keys: list[str]) -> None:
    wait_until(lambda: is_green(server))
    call(server, "POST", f"{index}/_refresh")
    listing = lab.write("shards.txt", call(server, "GET", "_cat/shards?v"))
    ours = lab.locate_all(["--config", listing, "--pool", index, "--scheme", f"opensearch:{options}"], keys)
    layout = json.loads(call(server, "GET", f"{index}/_search_shards"))
    right = 0
    for copies in layout["shards"]:
        shard = copies[0]["shard"]
        nodes = [layout["nodes"][copy["node"]]["name"] for copy in sorted(copies, key=lambda copy: not copy["primary"])]
        found = json.loads(call(server, "GET", f"{index}/_search?size=10000&_source=false&preference=_shards:{shard}"))
        right += sum(ours[hit["_id"]] == (shard, nodes) for hit in found["hits"]["hits"])
    lab.record(f"opensearch index {index}: {right} of {len(keys)} documents", right == len(keys))


def create(lab: Lab, server: Address, index: str, settings: dict[str, Any]) -> list[str]:
    call(server, "PUT", index, json.dumps({"settings": settings}))
    keys = lab.keys(2000)
    call(server, "POST", f"{index}/_bulk", "".join(json.dumps({"index": {"_id": key}}) + "\n{}\n" for key in keys))
    return keys


def check(lab: Lab) -> None:
    server = start(lab)
    wait_until(lambda: is_green(server))
    for shards, routing_shards, replicas in INDICES:
        settings = {"number_of_shards": shards, "number_of_replicas": replicas}
        index, options = f"shards-{shards}", ""
        if routing_shards:
            settings["number_of_routing_shards"] = routing_shards
            index, options = f"{index}-of-{routing_shards}", f"routing_shards={routing_shards}"
        compare(lab, server, index, options, create(lab, server, index, settings))

    keys = create(lab, server, "whole", {"number_of_shards": 3})
    call(server, "PUT", "whole/_settings", json.dumps({"index.blocks.write": True}))
    call(server, "POST", "whole/_split/split-3-to-12", json.dumps({"settings": {"index.number_of_shards": 12}}))
    compare(lab, server, "split-3-to-12", "", keys)
