//! Lookups that are compiled for one scheme, for a program that knows which it uses.
//!
//! [`Placement::locate`] finds out the scheme on each call. Each function here finds it out once, and
//! returns a lookup with the same answers that the compiler can put in line. It refuses a placement of
//! another scheme.
//!
//! ```
//! # use shardlab_core as shardlab;
//! use shardlab::{Cluster, Scheme, Trial, compiled};
//!
//! let placement = "jump".parse::<Scheme>()?.place(&Cluster::generated(10, Trial::default())?)?;
//! let locate = compiled::jump(&placement)?;
//! assert_eq!(locate(b"user:1"), placement.locate("user:1"));
//! assert!(compiled::ring(&placement).is_err());
//! # Ok::<(), shardlab::Error>(())
//! ```

use super::Buckets;
use super::contiguous::Contiguous;
use super::numbering::Numbering;
use super::textbook::{anchor, flip, jump, jumpback, power};
use crate::error::{Result, bail};
use crate::placement::{Lookup, Placement, Shape};

/// Returns the lookup of `ring`, or of any system that searches a ring, such as `nginx:consistent=true`.
pub fn ring(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    let Shape::Arcs(arcs) = placement.shape() else { return refuse("a ring") };
    Ok(placement.compiled_with(
        #[inline(always)]
        |hash| arcs.owner(hash),
    ))
}

/// Returns the lookup of a scheme that reads a table, such as `modulo`, `slots`, `redis-cluster` or `maglev`.
pub fn table(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    let Shape::Table(table) = placement.shape() else { return refuse("a table") };
    Ok(placement.compiled_with(
        #[inline(always)]
        |hash| table.owner(hash),
    ))
}

/// Returns the lookup of `jump`.
pub fn jump(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    of_buckets::<Contiguous<jump::Jump>>(placement, "`jump`")
}

/// Returns the lookup of `jumpback`.
pub fn jumpback(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    of_buckets::<Contiguous<jumpback::JumpBack>>(placement, "`jumpback`")
}

/// Returns the lookup of `flip`.
pub fn flip(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    of_buckets::<Contiguous<flip::Flip>>(placement, "`flip`")
}

/// Returns the lookup of `power`.
pub fn power(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    of_buckets::<Contiguous<power::Power>>(placement, "`power`")
}

/// Returns the lookup of `anchor`.
pub fn anchor(placement: &Placement) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy> {
    of_buckets::<anchor::Anchor>(placement, "`anchor`")
}

fn of_buckets<'a, B: Buckets>(
    placement: &'a Placement,
    scheme: &str,
) -> Result<impl Fn(&[u8]) -> Option<usize> + Copy + use<'a, B>> {
    let Some(numbering) = Numbering::<B>::behind(placement) else { return refuse(scheme) };
    Ok(placement.compiled_with(
        #[inline(always)]
        |hash| numbering.owner(&hash),
    ))
}

fn refuse<T>(wanted: &str) -> Result<T> {
    bail!("this placement is not that of {wanted}; use its own scheme's function, or `Placement::locate`")
}

#[test]
fn each_lookup_takes_its_own_scheme_alone_and_agrees_with_a_batch() {
    use crate::{Cluster, Deployment, Trial};

    let trial = Trial::default();
    let keys: Vec<String> = (0..300).map(|length| "k".repeat(length)).collect();
    let specs = ["nginx:consistent=true", "slots", "jump", "jumpback", "flip:hash=md5", "power", "anchor"];
    for (own, spec) in specs.into_iter().enumerate() {
        let fresh = Deployment::new(spec.parse().unwrap(), Cluster::generated(10, trial).unwrap()).unwrap();
        for deployment in [fresh.after(&"remove:middle".parse().unwrap(), trial).unwrap(), fresh] {
            let placement = deployment.placement();
            let owners = |locate: &dyn Fn(&[u8]) -> Option<usize>| -> Vec<_> {
                keys.iter().map(|key| locate(key.as_bytes())).collect()
            };
            let found = [
                ring(placement).map(|locate| owners(&locate)),
                table(placement).map(|locate| owners(&locate)),
                jump(placement).map(|locate| owners(&locate)),
                jumpback(placement).map(|locate| owners(&locate)),
                flip(placement).map(|locate| owners(&locate)),
                power(placement).map(|locate| owners(&locate)),
                anchor(placement).map(|locate| owners(&locate)),
            ];
            for (index, found) in found.into_iter().enumerate() {
                assert_eq!(found.ok(), (index == own).then(|| placement.locate_all(&keys)), "{spec}");
            }
        }
    }
}
