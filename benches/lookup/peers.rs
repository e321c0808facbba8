//! The crates that implement the same schemes, each given shardlab's hash if it takes one.

use std::hint::black_box;

use maglev::ConsistentHasher;
use md5::{Digest, Md5};
use xxhash_rust::xxh3::xxh3_64;

use crate::Case;
use crate::common::{Bytes, OneShot, peer_ring};

const XXH3: fn() -> OneShot = OneShot::default;

pub fn time(spec: &str, case: &mut Case) {
    let nodes = case.cluster.nodes();
    let count = black_box(nodes.len());
    let names = || nodes.iter().map(|node| node.name.clone());
    match spec {
        "modulo" => case.same_lookups("% operator", |key| (xxh3_64(key) % count as u64) as usize),
        "modulo:hash=md5" => case.same_lookups("md-5", |key| {
            (u64::from_le_bytes(*Md5::digest(key).first_chunk().unwrap()) % count as u64) as usize
        }),
        "ring" => {
            let ring = case.build("hashring", || peer_ring::<0xffff_ffff>(nodes, 160));
            case.same_lookups("hashring", |key| ring.get(&Bytes(key)).unwrap().node);
        }
        "nginx:consistent=true" => {
            let addresses: Vec<_> = names().map(|name| name.parse().unwrap()).collect();
            let buckets: Vec<_> =
                addresses.iter().map(|&address| pingora_ketama::Bucket::new(address, 1)).collect();
            let ring = case.build("pingora-ketama", || pingora_ketama::Continuum::new(&buckets));
            let agrees =
                |key: &&[u8]| ring.node(key) == case.placement.locate(key).map(|node| addresses[node]);
            assert!(count > 10 || case.keys.iter().all(agrees), "pingora-ketama disagrees");
            case.lookups("pingora-ketama", |key| ring.node(key).unwrap().port().into());
        }
        // The peer is spared the search for a hash tag.
        "slots" | "redis-cluster" => {
            let owners: Vec<_> =
                (0..16_384).map(|slot| case.placement.locate_hash(slot).unwrap() as u32).collect();
            let slot = |key: &[u8]| usize::from(crc16::State::<crc16::XMODEM>::calculate(key) % 16_384);
            case.same_lookups("crc16", |key| owners[slot(key)] as usize);
        }
        "jump" => {
            let jump = jumphash::CustomJumpHasher::new(XXH3());
            case.same_lookups("jumphash", |key| jump.slot(&Bytes(key), count as u32) as usize);
        }
        "jumpback" => case.same_lookups("jump-back-hash", |key| {
            jump_back_hash::bucket(&mut SplitMix(xxh3_64(key)), count as u32) as usize
        }),
        "flip" => case.same_lookups("fliphash", |key| {
            fliphash::fliphash_64(xxh3_64(key), ..=count as u64 - 1) as usize
        }),
        // It has other hashes than the paper's rule here, so its owners differ.
        "power" => {
            let power = power_consistent_hash::PowerConsistentHasher::try_new(count as u32).unwrap();
            case.lookups("power-consistent-hash", |key| power.hash_u64(xxh3_64(key)) as usize);
        }
        "anchor:capacity=10n" => {
            let build =
                || anchorhash::Builder::with_hasher(XXH3()).with_resources(0..count).build(10 * count as u16);
            case.build("anchorhash", build);
            let (anchor, keys) = (build(), case.keys);
            let locate = |key| *anchor.get_resource(Bytes(key)).unwrap();
            case.time("key", "anchorhash", keys.len(), || {
                black_box(keys).iter().map(|key| locate(key)).sum::<usize>()
            });
        }
        "rendezvous" => {
            let named = || nodes.iter().map(|node| Named(Bytes(node.name.as_bytes())));
            let scorer = case.build("hrw-hash", || hrw_hash::HrwNodes::with_build_hasher(XXH3(), named()));
            case.lookups("hrw-hash", |key| scorer.sorted(&Bytes(key)).next().unwrap().0.0.len());
        }
        // Its build holds a permutation of the table for each node, which at 1,000 nodes is 500 MB.
        "maglev" if count <= 100 => {
            let table =
                case.build("maglev", || maglev::Maglev::with_capacity_and_hasher(0..count, 65_537, XXH3()));
            case.lookups("maglev", |key| *table.get(&Bytes(key)).unwrap());
        }
        // It has its own xxh3, and 23 probes to our 21.
        "multiprobe" => {
            let build = || {
                let ring = mpchash::HashRing::new();
                (0..count).for_each(|node| ring.add(node));
                ring
            };
            let ring = case.build("mpchash", build);
            case.lookups("mpchash", |key| *ring.node(&Bytes(key)).unwrap().node());
        }
        _ => {}
    }
}

/// A node that `hrw-hash` knows by its name, as shardlab does.
#[derive(Hash, PartialEq, Eq)]
struct Named<'a>(Bytes<'a>);

impl hrw_hash::HrwNode for Named<'_> {}

/// The generator that JumpBackHash is defined with.
struct SplitMix(u64);

impl rand_core_05::RngCore for SplitMix {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    fn next_u32(&mut self) -> u32 {
        self.next_u64() as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand_core_05::impls::fill_bytes_via_next(self, bytes);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core_05::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}
