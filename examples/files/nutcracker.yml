sessions:
  listen: 127.0.0.1:22121
  distribution: ketama
  hash: fnv1a_64
  redis: true
  servers:
    - 10.0.0.1:6379:1 cache-1
    - 10.0.0.2:6379:1 cache-2
    - 10.0.0.3:6379:1 cache-3
    - 10.0.0.4:6379:1 cache-4
