//! HAProxy's hash functions.

use super::function::HashFunction;
use super::standard::{CRC32, crc32, polynomial};

/// Each function by its name, without and with the avalanche step.
pub const ALL: &[(&str, [HashFunction; 2])] = &[
    (
        "sdbm",
        [HashFunction::new("sdbm", 32, sdbm), HashFunction::new("sdbm mixed", 32, |key| mixed(sdbm(key)))],
    ),
    (
        "djb2",
        [HashFunction::new("djb2", 32, djb2), HashFunction::new("djb2 mixed", 32, |key| mixed(djb2(key)))],
    ),
    ("wt6", [HashFunction::new("wt6", 32, wt6), HashFunction::new("wt6 mixed", 32, |key| mixed(wt6(key)))]),
    ("crc32", [CRC32, HashFunction::new("crc32 mixed", 32, |key| avalanche(crc32(key)).into())]),
];

/// What `balance source` uses in place of a hash function, without and with the avalanche step.
pub(crate) const SOURCE: [HashFunction; 2] = [
    HashFunction::new("haproxy source", 32, fold_words),
    HashFunction::new("haproxy source mixed", 32, |address| mixed(fold_words(address))),
];

fn fold_words(address: &[u8]) -> u64 {
    let mut folded = 0;
    for &word in address.as_chunks().0 {
        folded ^= u32::from_be_bytes(word);
    }
    folded.into()
}

fn sdbm(key: &[u8]) -> u64 {
    polynomial(key, 0, 65599)
}

fn djb2(key: &[u8]) -> u64 {
    polynomial(key, 5381, 33)
}

fn wt6(key: &[u8]) -> u64 {
    let (mut x, mut y) = (0xa53c_965a_u32, 0x5ca6_953a_u32);
    let (mut x_rotation, mut y_rotation) = (6, 18);
    for &byte in key {
        let byte = u32::from(byte);
        (x, y) = ((!y.wrapping_add(byte)).rotate_left(x_rotation), (!(x ^ byte)).rotate_left(y_rotation));
        let folded = (x >> 16 ^ y) & 0xffff;
        x_rotation = folded & 31;
        y_rotation = folded >> 11;
    }
    (x ^ y).into()
}

fn mixed(hash: u64) -> u64 {
    avalanche(hash as u32).into()
}

/// Bob Jenkins's integer hash, then a multiplication by a large prime.
pub fn avalanche(mut a: u32) -> u32 {
    a = a.wrapping_add(0x7ed5_5d16).wrapping_add(a << 12);
    a ^= 0xc761_c23c ^ a >> 19;
    a = a.wrapping_add(0x1656_67b1).wrapping_add(a << 5);
    a = a.wrapping_add(0xd3a2_646c) ^ a << 9;
    a = a.wrapping_add(0xfd70_46c5).wrapping_add(a << 3);
    a ^= 0xb55a_4f09 ^ a >> 16;
    a.wrapping_mul(0xc000_0001)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gives_what_haproxy_does() {
        let hashes: Vec<u64> = ALL.iter().map(|(_, [plain, _])| plain.hash("café:42".as_bytes())).collect();
        assert_eq!(hashes, [0x9c9a96ea, 0x000e263b, 0x4ce18468, 0x0cfdd592]);
        assert_eq!(avalanche(4096), 0x49c2008b);
    }
}
