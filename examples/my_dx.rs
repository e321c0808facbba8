//! DxHash (Dong and Wang, arXiv:2107.07930) as a scheme from outside, with the whole command line.
//!
//!     cargo run --release --example my_dx -- diff --scheme my-dx --nodes 100 --change remove:middle

use shardlab::{Buckets, Error, Result, Setup};

/// A key draws buckets until it finds a live one.
#[derive(Clone)]
struct Dx {
    capacity: u32,
    /// There is a bit for each bucket, set if it is live.
    live: Vec<u64>,
    removed: Vec<u32>,
    first_unused: u32,
}

impl Dx {
    fn empty(setup: &Setup) -> Result<Self> {
        let capacity = setup.option::<u32>("room")?.saturating_mul(setup.nodes_at_start() as u32);
        let live = vec![0; capacity.div_ceil(64) as usize];
        Ok(Self { capacity, live, removed: Vec::new(), first_unused: 0 })
    }

    /// This is SplitMix64, seeded with the key's hash.
    fn draw(&self, hash: u64, attempt: u32) -> u32 {
        let mut bits = hash.wrapping_add((u64::from(attempt) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % u64::from(self.capacity)) as u32
    }
}

impl Buckets for Dx {
    fn bucket(&self, hash: u64) -> u32 {
        let is_live = |bucket: &u32| self.live[*bucket as usize / 64] >> (bucket % 64) & 1 == 1;
        (0..).map(|attempt| self.draw(hash, attempt)).find(is_live).unwrap_or_default()
    }

    fn add(&mut self) -> Result<u32> {
        let bucket = self.removed.pop().unwrap_or(self.first_unused);
        if bucket == self.capacity {
            return Err(Error::unsupported("every bucket is in use; raise `room`"));
        }
        self.first_unused = self.first_unused.max(bucket + 1);
        self.live[bucket as usize / 64] |= 1 << (bucket % 64);
        Ok(bucket)
    }

    fn remove(&mut self, bucket: u32) -> Result<()> {
        self.live[bucket as usize / 64] &= !(1 << (bucket % 64));
        self.removed.push(bucket);
        Ok(())
    }

    fn bytes(&self) -> usize {
        8 * self.live.capacity() + 4 * self.removed.capacity()
    }

    fn copy(&self, hash: u64, attempt: u32) -> Option<u32> {
        Some(self.draw(hash, attempt))
    }
}

fn main() -> Result<std::process::ExitCode> {
    shardlab::register_buckets("my-dx", &[("room", "10")], Dx::empty)?;
    Ok(shardlab::command_line())
}

#[test]
fn keeps_the_contract_and_moves_nothing_needlessly() -> Result<()> {
    shardlab::register_buckets("my-dx", &[("room", "10")], Dx::empty)?;
    assert!(shardlab::check_contract(&"my-dx".parse()?)?.minimal);
    Ok(())
}
