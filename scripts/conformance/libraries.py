"""Asks the client libraries where keys go. Nothing is connected to."""

import ctypes.util
import itertools
from ctypes import CDLL, c_char_p, c_int, c_int32, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p

from .lab import Lab, Owners, name_of

# The values of libmemcached's enums. Debian's build has no hsieh.
HASH_BEHAVIOUR = 2
DISTRIBUTIONS = {"modula": None, "ketama": 3, "ketama_weighted": 16}
HASHES = {
    **{"one_at_a_time": 0, "md5": 1, "crc32": 2, "fnv1_64": 3, "fnv1a_64": 4},
    **{"fnv1_32": 5, "fnv1a_32": 6, "murmur": 8, "jenkins": 9},
}


def check_libmemcached(lab: Lab) -> None:
    library = CDLL(ctypes.util.find_library("memcached"))
    library.memcached_create.restype = c_void_p
    library.memcached_behavior_set.argtypes = [c_void_p, c_int, c_uint64]
    library.memcached_server_add_with_weight.argtypes = [c_void_p, c_char_p, c_uint16, c_uint32]
    library.memcached_generate_hash.argtypes = [c_void_p, c_char_p, c_size_t]
    library.memcached_free.argtypes = [c_void_p]

    for distribution, behaviour in DISTRIBUTIONS.items():
        functions = itertools.cycle(lab.rng.sample(list(HASHES), len(HASHES)))
        for weights, function in zip(lab.weight_sets(), functions):
            # On the plain ring these 15 bits make points collide, and the C library's sort decides.
            if (distribution, function) == ("ketama", "crc32"):
                continue
            client = library.memcached_create(None)
            if behaviour:
                library.memcached_behavior_set(client, behaviour, 1)
            library.memcached_behavior_set(client, HASH_BEHAVIOUR, HASHES[function])
            servers = [lab.address(lab.rng.choice([11211, None])) for _ in weights]
            rows = "name,weight\n"
            for server, weight in zip(servers, weights, strict=True):
                library.memcached_server_add_with_weight(client, server[0].encode(), server[1], weight)
                rows += f"{name_of(server)},{weight}\n"
            real: Owners = {
                key: name_of(servers[library.memcached_generate_hash(client, key.encode(), len(key.encode()))])
                for key in lab.keys(2000)
            }
            library.memcached_free(client)
            scheme = f"libmemcached:distribution={distribution},hash={function}"
            flags = ["--scheme", scheme, "--nodes", lab.write("nodes.csv", rows)]
            lab.compare(f"{scheme}, {len(servers)} servers", flags, real)


def check_kafka(lab: Lab) -> None:
    library = CDLL(ctypes.util.find_library("rdkafka"))
    own_names = [name + ending for name in ("consistent", "murmur2", "fnv1a") for ending in ("", "_random")]
    for partitioner in ["crc32", *own_names]:
        name = "consistent_random" if partitioner == "crc32" else partitioner
        partition_of = library[f"rd_kafka_msg_partitioner_{name}"]
        partition_of.argtypes = [c_void_p, c_char_p, c_size_t, c_int32, c_void_p, c_void_p]
        count = lab.rng.randint(2, 200)
        real: Owners = {
            key: str(partition_of(None, key.encode(), len(key.encode()), count, None, None)) for key in lab.keys(2000)
        }
        scheme = f"kafka:partitioner={partitioner}"
        lab.compare(f"{scheme}, {count} partitions", ["--scheme", scheme, "--nodes", str(count)], real)
