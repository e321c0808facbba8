//! Client libraries and services, as recipes. `docs/schemes.md` says what each was compared against.
//!
//! The first value of each option is its default.
//!
//! | option | of | values |
//! |---|---|---|
//! | `key` | all three | `whole` hashes the whole key. `tag` follows Redis's rule for hash tags, and `leading_tag` takes only a tag that opens the key or a line. `series` reads a Prometheus series, and hashes it with its `tenant` as Thanos does |
//! | `label` | `ring` | The text that is hashed for each point. `{node}` is the name, and `{host}` the name without a final `:11211`. `{i}` counts from `first`. `{nul}` is a zero byte, and `{previous}` the node's previous point as four little-endian bytes |
//! | `points` | `ring` | The labels are hashed as the keys are, unless this names another hash. `md5x4` and `md5x3` cut that many 32-bit points from each MD5 |
//! | `pick` | `ring` | A key takes the first point `at_or_after` its hash, the first `after` it, or the last `at_or_before` it. Under `no_wrap`, a hash above every point takes the last point and not the first |
//! | `ties` | `ring` | Of nodes with an equal point, the winner has the smaller `name`, or is the `first` or `last` in the list |
//! | `weights` | `ring` | Say that a node of weight 1 has L labels, and that the n nodes have the total weight W. A node of weight w then has L × w under `scale`, rounded; L under `none`; L × max(w, 1) under `floor`; and L × n × w / W under `share`. The last two are rounded down. `share_f64` is w / W × L × n in floating point, which can lose a label |
//! | `weights` | `modulo` | Under `scale`, nodes are listed in the smallest whole ratio of their weights. `repeat` lists a node w times, and `none` once |
//! | `weights` | `rendezvous` | `scale` follows the weights, and `none` ignores them |
//! | `down` | `ring`, `modulo` | `rebuild` places the keys on the live nodes alone. Under `unserved`, a node that is down keeps its keys. On a ring, `next` passes them to the next live point, and `rehash` hashes the key again behind the numbers 0 to 18 |
//! | `order` | `modulo` | The nodes stand as in the `list`, or sorted by `name` |
//! | `score` | `rendezvous` | `mix` mixes the hashes of the key and the name. `xorshift` does that as go-redis does, and `joined` hashes `NAME-KEY`. Only `mix` can follow weights |

mod names;
mod thanos_copies;

pub(super) mod dalli;
pub(super) mod dubbo;
pub(super) mod go_redis;
pub(super) mod gomemcache;
pub(super) mod groupcache;
pub(super) mod guava;
pub(super) mod ingress_nginx;
pub(super) mod node_hashring;
pub(super) mod prometheus;
pub(super) mod pymemcache;
pub(super) mod redis_rb;
pub(super) mod thanos;
pub(super) mod uhashring;
pub(super) mod varnish;
