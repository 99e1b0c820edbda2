//! The seccomp filter that holds system calls, and the listener that is told of them.

#![expect(unsafe_code, reason = "no crate offers notifications without linking libseccomp")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, sock_filter};

use super::call::{self, Held, NATIVE, Syscall, X32};

/// Runs the listener on the caller's core, which saves two wake-ups a call.
const SYNC_WAKE_UP: u64 = 1;

pub(super) struct Listener(OwnedFd);

impl Listener {
    /// On this thread and its future children.
    pub fn install() -> io::Result<Self> {
        nix::sys::prctl::set_no_new_privs()?;
        let mut filter = filter();
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // The second flag does nothing here, but a kernel too old to let a call go on refuses it.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
        let install = |flags: libc::c_ulong| {
            // SAFETY: `program` points to `filter`, and both outlive the call.
            Errno::result(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // Since Linux 5.19, a signal need not interrupt a call that is held.
        let descriptor = install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
            .or_else(|_| install(flags))? as i32;
        // SAFETY: the descriptor is new, and the request takes a number.
        unsafe {
            libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP);
            Ok(Self(OwnedFd::from_raw_fd(descriptor)))
        }
    }

    pub fn receive(&self) -> io::Result<Held> {
        // SAFETY: it is all integers.
        let mut held: Held = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held).map(|()| held)
    }

    pub fn still_holds(&self, held: &Held) -> bool {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { held.id }).is_ok()
    }

    /// The kernel then carries the call out as it would have.
    pub fn release(&self, held: &Held) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: held.id, val: 0, error: 0, flags };
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
    }

    fn control<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<()> {
        // SAFETY: each caller above passes the type that its request names.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), request, value) })?;
        Ok(())
    }
}

fn filter() -> Vec<sock_filter> {
    use libc::{BPF_JEQ, BPF_JGE, BPF_JSET};
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let give = |action| step(libc::BPF_RET, action, 0, 0);
    // Skips `count` steps unless the test holds.
    let only_if = |test, k, count| step(libc::BPF_JMP | test, k, 0, count);
    let (hold, allow) = (give(libc::SECCOMP_RET_USER_NOTIF), give(libc::SECCOMP_RET_ALLOW));
    let answer = |errno: i32| give(libc::SECCOMP_RET_ERRNO | errno as u32);
    let always = |number: i64, action| vec![only_if(BPF_JEQ, number as u32, 1), action];
    let where_argument = |number: i64, index: usize, (test, k), action| {
        let argument = load(16 + 8 * index as u32);
        vec![only_if(BPF_JEQ, number as u32, 4), argument, only_if(test, k, 1), action, allow]
    };

    let mut filter = vec![load(4), step(libc::BPF_JMP | BPF_JEQ, NATIVE, 1, 0), hold];
    filter.extend([load(0), only_if(BPF_JGE, X32, 1), hold]);
    for &(number, syscall) in call::SYSCALLS {
        filter.extend(match syscall {
            Syscall::Open { flags, .. } => {
                where_argument(number, flags, (BPF_JSET, call::WRITE_FLAGS as u32), hold)
            }
            Syscall::Connect { length, .. } => where_argument(number, length, (BPF_JGE, 1), hold),
            _ => always(number, hold),
        });
    }
    // Codex and ssh-agent ask for this, after which they could not be read.
    let dumpable = (BPF_JEQ, libc::PR_SET_DUMPABLE as u32);
    filter.extend(where_argument(libc::SYS_prctl, 0, dumpable, answer(0)));
    // A ring opens files with no system call. Docker's own filter refuses it too, since Engine 25.
    filter.extend(always(libc::SYS_io_uring_setup, answer(libc::ENOSYS)));
    filter.push(allow);
    filter
}
