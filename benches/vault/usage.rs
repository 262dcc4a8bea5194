//! Memory and CPU time of a server and its child processes, from Linux's `/proc`.

use std::time::{Duration, Instant};
use std::{fs, thread};

pub fn peak_bytes(pid: u32) -> Option<u64> {
    sum_over_family(pid, |pid| status_bytes(pid, "VmHWM:"))
}

pub fn resident_bytes(pid: u32) -> Option<u64> {
    sum_over_family(pid, |pid| status_bytes(pid, "VmRSS:"))
}

fn status_bytes(pid: u32, key: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// The CPU time used while this thread sleeps for `span`, in the kernel's steps of 10 ms.
pub fn cpu_during(pid: u32, span: Duration) -> Option<Duration> {
    let before = ticks(pid);
    thread::sleep(span);
    Some(Duration::from_millis(10 * ticks(pid)?.saturating_sub(before?)))
}

/// Lets work in the background, such as saving a cache, finish.
pub fn wait_until_quiet(pid: u32) {
    let started = Instant::now();
    while cpu_during(pid, Duration::from_secs(1)).is_some_and(|used| used.as_millis() > 20)
        && started.elapsed() < Duration::from_secs(60)
    {}
}

pub fn ticks(pid: u32) -> Option<u64> {
    sum_over_family(pid, |pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The name in brackets may hold spaces. User and system time are the 12th and 13th after it.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        times.map(|field| field.parse::<u64>().ok()).sum()
    })
}

fn sum_over_family(pid: u32, read: fn(u32) -> Option<u64>) -> Option<u64> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    let children = children.unwrap_or_default();
    let pids = children.split_whitespace().filter_map(|child| child.parse().ok());
    Some(read(pid)? + pids.filter_map(|child| sum_over_family(child, read)).sum::<u64>())
}
