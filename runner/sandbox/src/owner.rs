//! Names this process so that another can tell whether it is still alive.

use std::fs;
use std::sync::LazyLock;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Liveness {
    Alive,
    Dead,
    /// On another machine, or on one with no `/proc`.
    Elsewhere,
}

/// Within which a process ID means one process.
static MACHINE: LazyLock<Option<String>> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}-{}", boot.trim(), fs::read_link("/proc/self/ns/pid").ok()?.display()))
});

pub(crate) static THIS_PROCESS: LazyLock<String> =
    LazyLock::new(|| name(&std::process::id().to_string()).unwrap_or_else(|| "unknown".to_owned()));

/// The start time tells a process from a later one with its ID.
fn name(pid: &str) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let started = fields.get(19).filter(|_| fields[0] != "Z")?;
    Some(format!("{} {pid} {started}", MACHINE.as_ref()?))
}

pub(crate) fn liveness(owner: &str) -> Liveness {
    match owner.split(' ').collect::<Vec<_>>()[..] {
        [machine, pid, _] if Some(machine) == MACHINE.as_deref() => {
            if name(pid).as_deref() == Some(owner) { Liveness::Alive } else { Liveness::Dead }
        }
        _ => Liveness::Elsewhere,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_process_id_is_not_the_owner() {
        assert_eq!(liveness(&THIS_PROCESS), Liveness::Alive);
        assert_eq!(liveness(&format!("{}0", *THIS_PROCESS)), Liveness::Dead);
        assert_eq!(liveness("unknown"), Liveness::Elsewhere);
    }
}
