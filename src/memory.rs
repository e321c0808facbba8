//! How much memory the machine can give.

use sysinfo::{MemoryRefreshKind, System};

use crate::error::{Result, bail};
use crate::text::size;

/// The bytes that are free now, within a container's limit if there is one.
pub(crate) fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let in_container =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    // A system that cannot be asked answers 0.
    Some(system.available_memory().min(in_container)).filter(|&bytes| bytes > 0).unwrap_or(u64::MAX)
}

/// Refuses work that needs more than the machine has.
pub(crate) fn check(needed: u64, available: u64, fix: &str) -> Result<()> {
    if needed > available {
        bail!(
            "that needs about {} of memory, and this machine has {} free; {fix}",
            size(needed),
            size(available)
        );
    }
    Ok(())
}
