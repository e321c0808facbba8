//! Nodes in the order of their names. Sorting the names as text would take most of some schemes' time to build.

use super::Node;
use crate::limits;

/// An index fits in this many low bits of a number. The bits above them come from the name.
const INDEX_BITS: u32 = limits::NODES.ilog2() + 1;

/// Returns some indices into `nodes`, in the order of their names.
pub(super) fn sorted(nodes: &[Node], indices: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut numbers = Vec::with_capacity(nodes.len());
    numbers.extend(indices.map(u64::from));
    let name_of = |number: u64| nodes[index_of(number) as usize].name.as_bytes();
    // Names often start alike, so the bytes that tell them apart are taken.
    let first = numbers.first().map_or(&[][..], |&number| name_of(number));
    let mut common = first;
    for &number in &numbers {
        let length = common.iter().zip(name_of(number)).take_while(|(a, b)| a == b).count();
        common = &common[..length];
    }
    for number in &mut numbers {
        let rest = &name_of(*number)[common.len()..];
        let bytes = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        *number |= u64::from_be_bytes(bytes) >> INDEX_BITS << INDEX_BITS;
    }
    numbers.sort_unstable();
    for alike in
        numbers.chunk_by_mut(|a, b| a >> INDEX_BITS == b >> INDEX_BITS).filter(|alike| alike.len() > 1)
    {
        alike.sort_unstable_by_key(|&number| name_of(number));
    }
    numbers.iter().map(|&number| index_of(number)).collect()
}

fn index_of(number: u64) -> u32 {
    (number % (1 << INDEX_BITS)) as u32
}

#[test]
fn nodes_sort_as_their_names_do() {
    let endings =
        ["cache-server-2", "b", "cache-server-10", "cache-server", "b\0", "é", "", "cache", "cachf"];
    for start in ["", "eu-west-"] {
        let mut names = endings.map(|ending| format!("{start}{ending}"));
        let order = sorted(&names.clone().map(Node::new), 0..names.len() as u32);
        let ours: Vec<_> = order.iter().map(|&node| names[node as usize].clone()).collect();
        names.sort_unstable();
        assert_eq!(ours, names);
    }
}
