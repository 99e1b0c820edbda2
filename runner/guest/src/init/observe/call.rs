//! Reads a held system call's arguments out of the process that made it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nix::libc;
use runner_model::actions::Started;

use crate::init::files::as_owner_of;

#[cfg(target_arch = "x86_64")]
pub(super) const NATIVE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub(super) const NATIVE: u32 = 0xc000_00b7;
/// The x32 interface shares x86-64's architecture, and has numbers from here on.
pub(super) const X32: u32 = 0x4000_0000;
pub(super) const WRITE_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
const PAGE: u64 = 4096;
/// The kernel's own limits, for one argument and for all.
const MAX_STRING_BYTES: usize = 128 << 10;
const MAX_ARGV_BYTES: usize = 2 << 20;

pub(super) type Held = libc::seccomp_notif;

fn is_native(held: &Held) -> bool {
    held.data.arch == NATIVE && (held.data.nr as u32) < X32
}

pub(super) enum Call {
    Exec(Started),
    /// With its flags.
    Open(PathBuf, i32),
    Remove(PathBuf),
    /// From the first path to the second, as for a link.
    Rename(PathBuf, PathBuf),
    Link(PathBuf, PathBuf),
    Symlink(PathBuf),
    /// Makes a folder, or changes the mode of an open file, as a program does to its own copy.
    Touch(PathBuf),
    Chmod(PathBuf, u32),
    Connect(SocketAddr),
}

/// Which arguments give a path.
#[derive(Clone, Copy)]
pub(super) enum At {
    Cwd(usize),
    /// A folder's descriptor, and the path after it.
    Dir(usize),
    Descriptor(usize),
}

/// Each number is an argument's place.
#[derive(Clone, Copy)]
pub(super) enum Syscall {
    Exec {
        path: At,
        argv: usize,
    },
    Open {
        path: At,
        flags: usize,
    },
    /// Its flags are in a structure.
    Open2(At),
    OnPath(At, fn(PathBuf) -> Call),
    OnPaths(At, At, fn(PathBuf, PathBuf) -> Call),
    Chmod {
        path: At,
        mode: usize,
    },
    Connect {
        address: usize,
        length: usize,
    },
}

pub(super) const SYSCALLS: &[(i64, Syscall)] = {
    use At::{Cwd, Descriptor, Dir};
    use Syscall::*;
    &[
        (libc::SYS_openat, Open { path: Dir(0), flags: 2 }),
        (libc::SYS_execve, Exec { path: Cwd(0), argv: 1 }),
        (libc::SYS_execveat, Exec { path: Dir(0), argv: 2 }),
        (libc::SYS_openat2, Open2(Dir(0))),
        (libc::SYS_truncate, OnPath(Cwd(0), truncate)),
        (libc::SYS_unlinkat, OnPath(Dir(0), Call::Remove)),
        (libc::SYS_renameat2, OnPaths(Dir(0), Dir(2), Call::Rename)),
        (libc::SYS_linkat, OnPaths(Dir(0), Dir(2), Call::Link)),
        (libc::SYS_symlinkat, OnPath(Dir(1), Call::Symlink)),
        (libc::SYS_mkdirat, OnPath(Dir(0), Call::Touch)),
        (libc::SYS_mknodat, OnPath(Dir(0), Call::Touch)),
        (libc::SYS_fchmod, OnPath(Descriptor(0), Call::Touch)),
        (libc::SYS_fchmodat, Chmod { path: Dir(0), mode: 2 }),
        (libc::SYS_fchmodat2, Chmod { path: Dir(0), mode: 2 }),
        (libc::SYS_connect, Connect { address: 1, length: 2 }),
        (libc::SYS_sendto, Connect { address: 4, length: 5 }),
        // renameat, which the libc crate does not name there.
        #[cfg(target_arch = "aarch64")]
        (38, OnPaths(Dir(0), Dir(2), Call::Rename)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_renameat, OnPaths(Dir(0), Dir(2), Call::Rename)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, Open { path: Cwd(0), flags: 1 }),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_creat, OnPath(Cwd(0), truncate)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_unlink, OnPath(Cwd(0), Call::Remove)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rmdir, OnPath(Cwd(0), Call::Remove)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rename, OnPaths(Cwd(0), Cwd(1), Call::Rename)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_link, OnPaths(Cwd(0), Cwd(1), Call::Link)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_symlink, OnPath(Cwd(1), Call::Symlink)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_mkdir, OnPath(Cwd(0), Call::Touch)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_chmod, Chmod { path: Cwd(0), mode: 1 }),
    ]
};

fn truncate(path: PathBuf) -> Call {
    Call::Open(path, libc::O_WRONLY | libc::O_TRUNC)
}

/// None where the call turns out to change nothing. Paths are absolute, and not yet resolved.
pub(super) fn read(held: &Held) -> io::Result<Option<Call>> {
    let syscall = SYSCALLS.iter().find(|(number, _)| *number == i64::from(held.data.nr));
    let &(_, syscall) = syscall.filter(|_| is_native(held)).ok_or(io::ErrorKind::Unsupported)?;
    let dir = PathBuf::from(format!("/proc/{}", held.pid));
    as_owner_of(&dir, || {
        Caller { memory: File::open(dir.join("mem"))?, dir: &dir, arguments: held.data.args }
            .call(syscall)
    })
}

struct Caller<'a> {
    dir: &'a Path,
    memory: File,
    arguments: [u64; 6],
}

impl Caller<'_> {
    fn call(&self, syscall: Syscall) -> io::Result<Option<Call>> {
        let argument = |index: usize| self.arguments[index];
        Ok(Some(match syscall {
            Syscall::Exec { path, argv } => Call::Exec(self.started(path, argument(argv))?),
            Syscall::Open { path, flags } => Call::Open(self.path(path)?, argument(flags) as i32),
            Syscall::Open2(path) => match i32::from_ne_bytes(self.bytes(argument(2))?) {
                flags if flags & WRITE_FLAGS != 0 => Call::Open(self.path(path)?, flags),
                _ => return Ok(None),
            },
            Syscall::OnPath(path, call) => call(self.path(path)?),
            Syscall::OnPaths(from, to, call) => call(self.path(from)?, self.path(to)?),
            Syscall::Chmod { path, mode } => {
                Call::Chmod(self.path(path)?, argument(mode) as u32 & 0o7777)
            }
            Syscall::Connect { address, .. } => {
                return Ok(self.address(argument(address))?.map(Call::Connect));
            }
        }))
    }

    fn started(&self, path: At, argv: u64) -> io::Result<Started> {
        let (path, mut words, mut size) = (self.path(path)?, Vec::new(), 0);
        while argv != 0 && size < MAX_ARGV_BYTES {
            let word =
                match u64::from_ne_bytes(self.bytes(argv.wrapping_add(8 * words.len() as u64))?) {
                    0 => break,
                    address => self.string(address)?,
                };
            size += word.len() + 8;
            words.push(word.to_string_lossy().into_owned());
        }
        // A caller may give its child any name, but `env` tries each folder of PATH under the same one.
        let name = path.file_name().unwrap_or_default();
        match words.first_mut() {
            Some(first) if Path::new(first).file_name() == Some(name) => {}
            Some(first) => *first = path.display().to_string(),
            None => words.push(path.display().to_string()),
        }
        let dir = fs::read_link(self.dir.join("cwd"))?.display().to_string();
        Ok(Started { argv: words, dir, missing: !path.exists() })
    }

    fn path(&self, at: At) -> io::Result<PathBuf> {
        let (descriptor, name) = match at {
            At::Cwd(path) => (libc::AT_FDCWD, self.string(self.arguments[path])?),
            At::Dir(dir) => (self.arguments[dir] as i32, self.string(self.arguments[dir + 1])?),
            At::Descriptor(file) => (self.arguments[file] as i32, OsString::new()),
        };
        let name = PathBuf::from(name);
        if let Ok(own) = name.strip_prefix("/proc/self") {
            return fs::read_link(self.dir.join(own));
        }
        let base = match descriptor {
            _ if name.is_absolute() => return Ok(name),
            libc::AT_FDCWD => self.dir.join("cwd"),
            _ => self.dir.join(format!("fd/{descriptor}")),
        };
        Ok(fs::read_link(base)?.join(name).components().collect())
    }

    fn address(&self, at: u64) -> io::Result<Option<SocketAddr>> {
        let [family @ .., high, low] = self.bytes::<4>(at)?;
        let address = match i32::from(u16::from_ne_bytes(family)) {
            libc::AF_INET => IpAddr::from(self.bytes::<4>(at.wrapping_add(4))?),
            libc::AF_INET6 => IpAddr::from(self.bytes::<16>(at.wrapping_add(8))?).to_canonical(),
            _ => return Ok(None),
        };
        Ok(Some(SocketAddr::new(address, u16::from_be_bytes([high, low]))))
    }

    fn bytes<const N: usize>(&self, at: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.memory.read_exact_at(&mut bytes, at).map(|()| bytes)
    }

    fn string(&self, mut at: u64) -> io::Result<OsString> {
        let (mut string, mut page) = (Vec::new(), [0; PAGE as usize]);
        while string.len() <= MAX_STRING_BYTES {
            // The next page need not be mapped.
            let piece = &mut page[..(PAGE - at % PAGE) as usize];
            self.memory.read_exact_at(piece, at)?;
            if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(piece) {
                string.extend(end.to_bytes());
                return Ok(OsString::from_vec(string));
            }
            string.extend(&*piece);
            at = at.wrapping_add(piece.len() as u64);
        }
        Err(io::ErrorKind::ArgumentListTooLong.into())
    }
}
