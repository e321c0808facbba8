//! Holds every built-in scheme to the contract and to its claims, and to what only built-in schemes must do.

use super::contract::cluster_of;
use super::{Deployment, Kind, Scheme, Size, check_contract, kinds};
use crate::cluster::Cluster;
use crate::error::Result;
use crate::placement::Shape;
use crate::trial::Trial;

/// Options that take a scheme down another path than its defaults do.
const VARIANTS: &[&str] = &[
    "modulo:hash=crc16",
    "ring:bits=64,first=0,hash=md5,label={i}-{node}",
    "ring:down=next,pick=after,points=murmur3_32,ties=last,weights=floor",
    "modulo:down=unserved,key=tag,order=name,weights=repeat",
    "rendezvous:key=leading_tag,score=xorshift",
    "thanos:algorithm=ketama,vnodes=100",
    "uhashring:hash_fn=ketama",
    "redis-rb:version=4",
    "slots:hash=xxh3,slots=1009,tags=false",
    "jump:gap=close",
    "maglev:size=331",
    "bounded:factor=1.02,vnodes=200",
    "bounded:factor=1.02,overflow=random",
    "dynamo:strategy=1,tokens=200",
    "dynamo:partitions=4096,strategy=2,tokens=200",
    "anchor:capacity=3n",
    "local-rendezvous:candidates=2,vnodes=20",
    "redis-cluster:empty=true,threshold=0.5",
    "jedis:format=legacy,hash=md5,tags=true",
    "twemproxy:auto_eject_hosts=false,distribution=modula,hash=crc32,hash_tag=:0",
    "libmemcached:distribution=ketama",
    "libmemcached:distribution=ketama_weighted,remove_failed_servers=false",
    "spymemcached:format=libmemcached,weighted=true",
    "nginx:consistent=true",
    "haproxy:hash-type=consistent",
    "haproxy:hash-type=consistent,hash=sdbm",
    "envoy-ring:hash_function=murmur_hash_2,maximum_ring_size=1024",
    "kafka:partitioner=fnv1a",
    "cassandra:allocator=replication,rf=2,strategy=simple,vnodes=8",
    "opensearch:rf=3,routing_shards=600,shards=300",
    "flink:max_parallelism=720",
];

/// A scheme that is only a file's content has no behaviour of its own to test here.
fn self_contained_kinds() -> impl Iterator<Item = Kind> {
    kinds().into_iter().filter(|kind| kind.options.iter().all(|option| option.name != "path"))
}

/// Each registered scheme at its defaults, and the variants.
pub(crate) fn every_scheme() -> Vec<Scheme> {
    self_contained_kinds()
        .map(|kind| kind.name)
        .chain(VARIANTS.iter().copied())
        .map(|spec| spec.parse().unwrap())
        .collect()
}

fn cluster(weights: &[f64]) -> Cluster {
    cluster_of(weights).unwrap()
}

/// A scheme may decline a request, but only by calling it unsupported.
pub fn if_supported<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert!(error.is_unsupported(), "{error}")).ok()
}

#[test]
fn canonical_specs_read_back_and_drop_defaults() {
    for scheme in every_scheme() {
        assert_eq!(scheme.to_string().parse::<Scheme>().unwrap().spec(), scheme.spec());
    }
    for kind in self_contained_kinds() {
        let plain: Scheme = kind.name.parse().unwrap();
        for option in kind.options.iter().filter(|option| !option.default.is_empty()) {
            let spelt_out = Scheme::from_spec(&plain.spec().with(option.name, option.default)).unwrap();
            assert_eq!(spelt_out.spec(), plain.spec());
        }
    }
}

#[test]
fn every_option_but_a_tenant_s_name_is_checked() {
    for kind in self_contained_kinds() {
        for option in kind.options.iter().map(|option| option.name).chain(["no-such-option"]) {
            if (kind.name, option) == ("thanos", "tenant") {
                continue;
            }
            let error = format!("{}:{option}=-1.5x", kind.name).parse::<Scheme>().unwrap_err();
            assert_eq!(error.option(), Some(option), "{}: {error}", kind.name);
        }
    }
}

#[test]
fn every_scheme_keeps_the_contract_and_claims_exactly_what_holds() {
    for scheme in every_scheme() {
        let mut claims = scheme.properties().claims;
        // It moves nothing only because it refuses to gain or lose a node, so it does not boast of that.
        claims.minimal |= scheme.spec().kind == "copyset";
        assert_eq!(check_contract(&scheme), Ok(claims), "{scheme}");
        assert_eq!(scheme.place(&cluster(&[1.0; 2])).unwrap().key_hash(), scheme.key_hash(), "{scheme}");
    }
}

#[test]
fn the_stated_size_is_that_of_the_placement_whether_or_not_a_node_is_down() {
    let mut nodes = cluster(&[1.0; 7]).nodes().to_vec();
    for is_up in [true, false] {
        nodes[2].up = is_up;
        let cluster = Cluster::new(nodes.clone()).unwrap();
        for scheme in every_scheme() {
            let (size, placement) = (scheme.facts(&cluster).unwrap().size, scheme.place(&cluster).unwrap());
            let (stated, held) = match (size, placement.shape()) {
                (Size::Points(points), Shape::Arcs(arcs)) => (points, arcs.points().len()),
                (Size::Entries(entries), Shape::Table(table)) => (entries, table.owners().len()),
                (_, Shape::Arcs(_) | Shape::Table(_)) => panic!("{scheme} states {size:?}"),
                _ => continue,
            };
            // Some schemes count the down node's part, to be safe.
            assert!((1.0..1.2).contains(&(stated as f64 / held as f64)), "{scheme}: {stated} for {held}");
        }
    }
}

#[test]
fn through_a_chain_of_changes_no_name_returns() {
    let changes = ["add:1", "remove:last", "add:2", "replace:last", "remove:first", "replace:first", "add:1"];
    for scheme in every_scheme() {
        let mut before = Deployment::new(scheme.clone(), cluster(&[1.0; 9])).unwrap();
        let mut departed: Vec<String> = Vec::new();
        for change in changes {
            let Some(after) = if_supported(before.after(&change.parse().unwrap(), Trial::default())) else {
                continue;
            };
            let (old_nodes, new_nodes) = (before.cluster().nodes(), after.cluster().nodes());
            assert!(new_nodes.iter().all(|node| !departed.contains(&node.name)), "{scheme} {change}");
            let leavers =
                old_nodes.iter().filter(|node| new_nodes.iter().all(|other| other.name != node.name));
            departed.extend(leavers.map(|node| node.name.clone()));
            before = after;
        }
        assert_eq!(departed.is_empty(), scheme.spec().kind == "copyset", "{scheme}");
    }
}
