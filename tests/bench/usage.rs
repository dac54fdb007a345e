//! What a process and its children have used, from `/proc`.

use std::fs;
use std::time::Duration;

use crate::harness::pause;

/// The unit of the times in `/proc`.
const TICK_MICROS: f64 = 10_000.0;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    ticks: u64,
    pub peak_megabytes: f64,
}

impl Usage {
    /// Waits a while for the process to go quiet, so that work which it has put off is counted too.
    pub fn at_rest(pid: u32) -> Usage {
        let mut usage = Usage::of(pid);
        for _ in 0..150 {
            pause(60);
            if std::mem::replace(&mut usage, Usage::of(pid)).ticks + 1 >= usage.ticks {
                break;
            }
        }
        usage
    }

    pub fn forget_peak(pid: u32) {
        fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap();
    }

    pub fn since(self, earlier: Usage) -> Usage {
        Usage { ticks: self.ticks - earlier.ticks, ..self }
    }

    pub fn micros_each(&self, messages: u64) -> f64 {
        self.ticks as f64 * TICK_MICROS / messages as f64
    }

    pub fn of(pid: u32) -> Usage {
        let (mut usage, pid) = (Usage::default(), pid.to_string());
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let read = |file| fs::read_to_string(process.path().join(file)).unwrap_or_default();
            let stat = read("stat");
            // After the name come the state and the parent, and later the user and system times.
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
            if process.file_name() == *pid || fields.get(1) == Some(&pid.as_str()) {
                usage.ticks += fields[11..13].iter().map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>();
                let status = read("status");
                let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
                usage.peak_megabytes += peak.unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6;
            }
        }
        usage
    }
}

/// For how long a Java process's compiler threads have been at work or waiting for a core.
pub fn compiling(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let busy = threads.filter_map(|thread| {
        let read = |file| fs::read_to_string(thread.path().join(file)).ok();
        read("comm").filter(|name| name.contains("CompilerThre"))?;
        Some(read("schedstat")?.split(' ').take(2).map(|nanos| nanos.parse::<u64>().unwrap()).sum::<u64>())
    });
    Duration::from_nanos(busy.sum())
}
