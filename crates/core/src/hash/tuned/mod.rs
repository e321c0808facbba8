//! Faster forms of some hashes. Each is tested against the crate that defines it.

pub(super) mod crc16;
pub(super) mod crc32;
pub(super) mod md5;
pub(super) mod xxh3;

/// Keys of every length up to past two MD5 blocks.
#[cfg(test)]
fn keys_of_every_length() -> Vec<Vec<u8>> {
    let key =
        |seed: u64| (0..seed * 37 % 141).map(|at| crate::hash::splitmix::draw(seed, at) as u8).collect();
    (0..1000).map(key).collect()
}
