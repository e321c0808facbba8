//! Kafka's key partitioners. The nodes are partitions 0 to n - 1, in list order.

use std::sync::Arc;

use super::check_no_zero_weight;
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, bail, unknown};
use crate::hash::standard::{CRC32, FNV1A_32};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Facts, Kind, MovementLaw, Properties, Setting, ShareLaw, Size, Tuning, setting,
};
use crate::spec::{OptionInfo, option};
use crate::text::excerpt;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "kafka",
    summary: "Kafka's partitioners; nodes are partitions, and weights are ignored",
    options: &[PARTITIONER],
    build: |options| Ok(Arc::new(options.read(PARTITIONER.name, partitioner)?)),
};

pub(super) const PARTITIONER: OptionInfo = option(
    "partitioner",
    "murmur2",
    "murmur2 (Java), crc32 (librdkafka), fnv1a (Sarama), or the name that a client gives it",
)
.varying(|| vec!["crc32", "fnv1a", "fnv1a_reference"]);

const MURMUR2: HashFunction =
    HashFunction::new("kafka murmur2", 31, |key| (murmur2::murmur2(key, 0x9747_b28c) & 0x7fff_ffff).into());
/// One hash in 2^32 gives 2^31, just outside the range; a table places it all the same.
const FNV1A: HashFunction =
    HashFunction::new("kafka fnv1a", 31, |key| (FNV1A_32.hash(key) as i32).unsigned_abs().into());

const FNV1A_REFERENCE: HashFunction =
    HashFunction::new("kafka fnv1a reference", 31, |key| FNV1A_32.hash(key) & 0x7fff_ffff);

/// A partitioner has the name that is printed, and the names that the clients give it.
struct Partitioner {
    name: &'static str,
    hash: HashFunction,
    client_names: &'static [&'static str],
}

const PARTITIONERS: &[Partitioner] = &[
    Partitioner {
        name: "murmur2",
        hash: MURMUR2,
        client_names: &[
            "murmur2_random",
            "DefaultPartitioner",
            "NewMurmur2Partitioner",
            "Murmur2Balancer",
            "UniformBytesPartitioner",
            "StickyKeyPartitioner",
            "JavaCompatiblePartitioner",
        ],
    },
    Partitioner { name: "crc32", hash: CRC32, client_names: &["consistent_random", "CRC32Balancer"] },
    Partitioner { name: "consistent", hash: CRC32, client_names: &["NewConsistentCRCHashPartitioner"] },
    Partitioner {
        name: "fnv1a",
        hash: FNV1A,
        client_names: &["fnv1a_random", "NewHashPartitioner", "Hash", "SaramaCompatHasher"],
    },
    Partitioner {
        name: "fnv1a_reference",
        hash: FNV1A_REFERENCE,
        client_names: &["NewReferenceHashPartitioner", "ReferenceHash"],
    },
];

/// A partitioner ignores the key if its name holds one of these.
const KEYLESS: [&str; 7] =
    ["random", "roundrobin", "round_robin", "manual", "leastbytes", "leastbackup", "stickypartitioner"];

pub(super) fn partitioner(text: &str) -> Result<(Kafka, String)> {
    // A class or a function may be written with its package.
    let given = text.trim().rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_named = |known: &&Partitioner| {
        known.name == given || known.client_names.iter().any(|name| name.eq_ignore_ascii_case(&given))
    };
    if let Some(&Partitioner { name, hash, .. }) = PARTITIONERS.iter().find(is_named) {
        // librdkafka's default sends an empty key to a random partition.
        return Ok((Kafka { hash, owns_the_empty_key: name != "crc32" }, name.to_owned()));
    }
    let shown = excerpt(text.trim());
    match given.as_str() {
        "legacypartitioner" => bail!(
            "KafkaJS's `{shown}` has a faulty murmur2, which is not modelled; its DefaultPartitioner from 2.0 on is murmur2"
        ),
        "saramahasher" => bail!(
            "`{shown}` takes whatever hash it is given, unsigned; use a scheme such as modulo:hash=fnv1a_32"
        ),
        _ if KEYLESS.iter().any(|word| given.contains(word)) => bail!(
            "`{shown}` ignores the key, and so gives it no fixed partition; use one that hashes, such as murmur2_random"
        ),
        _ => {
            let names =
                PARTITIONERS.iter().flat_map(|known| [&known.name].into_iter().chain(known.client_names));
            Err(unknown("value", text, names.copied()))
        }
    }
}

pub(super) const DEFAULTS_DIFFER: &str =
    "The Java, librdkafka and Sarama producers default to different partitioners; mixed, they split a key.";
const REMOVAL_IS_HYPOTHETICAL: &str =
    "hypothetical: Kafka cannot remove a partition, so this is a new topic with one fewer";

pub(super) const SOUND_HASHES: &[Setting] = &[
    setting(
        "partitioner",
        "murmur2",
        "Use the Java producer's partitioner in every producer, which librdkafka calls `murmur2_random`",
    ),
    setting("partitioner", "crc32", "Use librdkafka's `partitioner=consistent_random` in every producer"),
];

pub(super) struct Kafka {
    hash: HashFunction,
    owns_the_empty_key: bool,
}

impl Kafka {
    pub fn with_rule_for_the_empty_key(&self, placement: Placement) -> Placement {
        if self.owns_the_empty_key { placement } else { placement.without_owner_for_the_empty_key() }
    }
}

impl Algorithm for Kafka {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(self.hash)
    }

    fn numbers_its_nodes(&self) -> bool {
        true
    }

    fn properties(&self) -> Properties {
        Properties {
            tuning: Tuning { sound_hashes: SOUND_HASHES, ..Tuning::default() },
            ignores_weights: true,
            how_to_set: &[("partitioner", "Use the `{value}` partitioner in that producer")],
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_no_zero_weight(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let placement =
            Placement::new(self.key_hash(), Shape::Table(Table::new((0..cluster.len() as u32).collect())));
        Ok(self.with_rule_for_the_empty_key(placement))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Entries(cluster.len() as u64),
            share_law: cluster.is_whole().then_some(ShareLaw::Buckets(self.key_hash().space())),
            pitfalls: vec![DEFAULTS_DIFFER],
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = matches!(transition.step, Step::Remove(_)).then_some(REMOVAL_IS_HYPOTHETICAL);
        Ok(ChangeFacts { caveat, ..ChangeFacts::following_if(transition.is_whole(), MovementLaw::Modulo) })
    }
}
