//! How much memory the machine can give.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Result, bail};
use crate::text::size;

/// The bytes that are free now, within the limits of a container, a batch job or `ulimit -v`.
pub(crate) fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    let groups = system.cgroup_limits().into_iter().chain(own_group);
    let in_groups = groups.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    // A system that cannot be asked answers 0.
    in_groups
        .chain([system.available_memory(), address_space()])
        .filter(|&bytes| bytes > 0)
        .min()
        .unwrap_or(u64::MAX)
}

fn address_space() -> u64 {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return limit;
    }
    u64::MAX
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
