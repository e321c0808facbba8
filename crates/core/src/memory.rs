//! How much memory the machine can give.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Result, bail};
use crate::text::size;

/// Under a limit on the address space, the heaps of further threads may reserve one part in this many.
const HEAPS_PART: u64 = 16;
/// Each thread reserves this much for its stack.
const STACK_BYTES: u64 = 2 << 20;

/// The bytes that are free now, within the limits of a container, a batch job or `ulimit -v`.
pub fn available() -> u64 {
    let Ok(mut system) = System::new() else { return address_space_left(0) };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_process = sysinfo::get_current_pid().ok().and_then(|pid| {
        let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        let process = system.process(pid)?;
        Some((process.cgroup_limits(), process.virtual_memory()))
    });
    let (own_group, reserved) = own_process.unwrap_or_default();
    let groups = system.cgroup_limits().into_iter().chain(own_group);
    let in_groups = groups.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    // A system that cannot be asked answers 0.
    let answers = in_groups.chain([system.available_memory()]).filter(|&bytes| bytes > 0);
    answers.fold(address_space_left(reserved), u64::min)
}

/// Returns what the limit leaves beyond the `reserved` bytes, once every thread has started.
fn address_space_left(reserved: u64) -> u64 {
    let Some(limit) = address_space_limit() else { return u64::MAX };
    let threads = std::thread::available_parallelism().map_or(1, usize::from) as u64 + 1;
    limit.saturating_sub(reserved + limit / HEAPS_PART + threads * STACK_BYTES)
}

/// Returns the lower of `ulimit -v` and `ulimit -d`, if either is set.
fn address_space_limit() -> Option<u64> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::process::{Resource, getrlimit};
        [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
    }
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    None
}

/// Keeps the threads from using up a limited address space. Call it before any of them starts.
///
/// glibc reserves 64 MiB for each thread's own heap, however little the thread puts there.
pub fn limit_thread_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Some(limit) = address_space_limit() {
        use std::ffi::c_int;

        const HEAP_BYTES: u64 = 64 << 20;
        const M_ARENA_MAX: c_int = -8;
        // SAFETY: This is glibc's declaration, and the function takes any two numbers.
        #[allow(unsafe_code)]
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        // The main thread's heap reserves nothing ahead.
        let heaps = 1 + limit / HEAPS_PART / HEAP_BYTES;
        mallopt(M_ARENA_MAX, heaps.min(1024) as c_int);
    }
}

/// Refuses work that needs more than the machine has.
pub fn check(needed: u64, available: u64, fix: &str) -> Result<()> {
    if needed > available {
        bail!(
            "that needs about {} of memory, and this machine has {} free; {fix}",
            size(needed),
            size(available)
        );
    }
    Ok(())
}

/// As [`check`] against what is free now. Asking the system takes longer than small work does, so that passes unless there is a limit.
pub fn check_if_large(needed: u64, fix: &str) -> Result<()> {
    const WORTH_CHECKING: u64 = 32 << 20;
    const WORTH_CHECKING_UNDER_A_LIMIT: u64 = 2 << 20;
    let is_small =
        needed < WORTH_CHECKING_UNDER_A_LIMIT || needed < WORTH_CHECKING && address_space_limit().is_none();
    if is_small { Ok(()) } else { check(needed, available(), fix) }
}

/// Returns what a hash table of the standard library holds once it has made room for `entries`.
/// Its slots are a power of two, at most seven eighths full, and each has a byte beside it.
pub(crate) fn hash_table_bytes<Entry>(entries: usize) -> usize {
    if entries == 0 { 0 } else { (entries * 8).div_ceil(7).next_power_of_two() * (size_of::<Entry>() + 1) }
}

/// Brings `values` into the processor's cache, for a loop that will need them. It changes no result.
///
/// These loads do not wait for each other, so the processor overlaps them, which it cannot do in a loop that
/// branches or stores by what it loads. `black_box` keeps the compiler from removing them.
#[inline(always)]
pub(crate) fn fetch<T: std::ops::BitXor<Output = T> + Default>(values: impl Iterator<Item = T>) {
    std::hint::black_box(values.fold(T::default(), |all, value| all ^ value));
}

/// So many values are fetched at a time that they stay in the nearest cache.
pub(crate) const FETCHED: usize = 256;
