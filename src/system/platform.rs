//! All that differs between Unix and Windows. Only Linux is tested.

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::net::IpAddr;
use std::path::Path;

#[cfg(unix)]
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};
#[cfg(windows)]
pub use uds_windows::{UnixListener as LocalListener, UnixStream as LocalStream};

/// Closes a folder to all other users. On Windows it does nothing: there a folder takes
/// its parent's access list.
pub fn make_owner_only(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    #[cfg(not(unix))]
    let _ = folder;
    Ok(())
}

/// Whether we run as root in a folder that belongs to another user.
pub fn is_root_in_another_users_folder(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root()
        && folder
            .metadata()
            .is_ok_and(|metadata| std::os::unix::fs::MetadataExt::uid(&metadata) != 0);
    #[cfg(not(unix))]
    {
        let _ = folder;
        false
    }
}

/// Opens a file or folder to its owner and group only, so that another program of the same group
/// can collect it.
pub fn close_to_others(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(
        path,
        std::os::unix::fs::PermissionsExt::from_mode(if path.is_dir() { 0o2770 } else { 0o660 }),
    )?;
    #[cfg(not(unix))]
    let _ = path;
    Ok(())
}

/// Gives a new file the owner and the group of the one that it replaces, as far as we may.
pub fn copy_owner(old: &Metadata, new: &File) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new, None, Some(old.gid()));
        let _ = fchown(new, Some(old.uid()), None);
    }
    #[cfg(not(unix))]
    let _ = (old, new);
}

/// What to tell others to call, if we listen on this address: the computer's name if it is "any".
pub fn reachable_host(address: IpAddr) -> String {
    if !address.is_unspecified() {
        return address.to_string();
    }
    let name = hostname::get()
        .ok()
        .and_then(|name| name.into_string().ok());
    name.unwrap_or_else(|| "localhost".into())
}

/// Makes a rename in the folder survive a power cut. NTFS journals it by itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

/// Gives a finished file that has no name yet the name `path`, for its owner only. Where the file
/// system cannot link it, it is copied, under a name that says so until the copy is whole.
pub fn give_name(mut file: File, path: &Path) -> io::Result<()> {
    let unfinished = path.with_added_extension("unfinished");
    // What a killed copy left.
    let _ = std::fs::remove_file(&unfinished);
    if link(&file, &unfinished).is_err() {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut copy = options.write(true).create_new(true).open(&unfinished)?;
        file.rewind()?;
        io::copy(&mut file, &mut copy)
            .and_then(|_| copy.sync_data())
            .inspect_err(|_| drop(std::fs::remove_file(&unfinished)))?;
    }
    std::fs::rename(&unfinished, path).inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}

#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    let open = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, open, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Calls `use_path` with a path to the socket `name` in `folder`. A socket's path may have only
/// about 100 bytes, so on Linux a longer one is shortened by going through the open folder.
pub fn with_socket_path<T>(
    folder: &Path,
    name: &str,
    use_path: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    #[cfg(target_os = "linux")]
    if folder.as_os_str().len() + name.len() >= 100 {
        let open = File::open(folder)?;
        return use_path(Path::new(&format!(
            "/proc/self/fd/{}/{name}",
            std::os::fd::AsRawFd::as_raw_fd(&open)
        )));
    }
    use_path(&folder.join(name))
}

/// Turns TCP's delayed acknowledgements off. A sender with Nagle's algorithm on would wait 40 ms
/// for each of them.
pub fn acknowledge_at_once(socket: &tokio::net::TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_quickack(true);
    #[cfg(not(target_os = "linux"))]
    let _ = socket;
}

/// Raises the process's limit on open files to `wanted`, as far as the system lets it. Gives how
/// many of those it may then have.
#[cfg(unix)]
pub fn allow_open_files(wanted: usize) -> usize {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let of_wanted = |limit: Option<u64>| limit.unwrap_or(u64::MAX).min(wanted as u64);
    let mut limit = getrlimit(Resource::Nofile);
    if of_wanted(limit.current) < of_wanted(limit.maximum) {
        limit.current = Some(of_wanted(limit.maximum));
        let _ = setrlimit(Resource::Nofile, limit);
    }
    of_wanted(getrlimit(Resource::Nofile).current) as usize
}

#[cfg(not(unix))]
pub fn allow_open_files(wanted: usize) -> usize {
    wanted
}

/// Whether the process, or the whole system, can open no more files for now.
pub fn is_out_of_files(error: &io::Error) -> bool {
    #[cfg(unix)]
    let codes = [libc::EMFILE, libc::ENFILE];
    // ERROR_TOO_MANY_OPEN_FILES.
    #[cfg(not(unix))]
    let codes = [4];
    error
        .raw_os_error()
        .is_some_and(|code| codes.contains(&code))
}

/// Leaves the processor to a node on the same machine. Threads started later inherit it.
pub fn lower_priority() {
    #[cfg(unix)]
    let _ = rustix::process::nice(15);
}

/// For a thread that only computes. Any other that wakes then takes its core at once, whereas a low
/// priority alone makes it wait for some milliseconds.
pub fn run_only_when_idle() {
    lower_priority();
    // SAFETY: the parameter outlives the call, which changes only this thread's scheduling.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        let parameter = libc::sched_param { sched_priority: 0 };
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &parameter);
    }
}

/// A future that ends when the system or the user asks us to stop. Listening starts at once, so
/// that a signal during start-up is not lost.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    use tokio::signal::unix::{SignalKind, signal};
    #[cfg(unix)]
    let mut shutdown = signal(SignalKind::terminate())?;
    #[cfg(unix)]
    let mut interrupt = signal(SignalKind::interrupt())?;

    #[cfg(windows)]
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    #[cfg(windows)]
    let mut shutdown = tokio::signal::windows::ctrl_shutdown()?;

    Ok(async move {
        tokio::select! {
            _ = shutdown.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Who runs this command, for the audit log when `--by` is not given.
pub fn user_name() -> String {
    for variable in ["SUDO_USER", "USER", "USERNAME", "LOGNAME"] {
        if let Ok(user) = std::env::var(variable)
            && !user.is_empty()
        {
            return user;
        }
    }
    "unnamed user".into()
}

/// Seconds and nanoseconds. Unlike the time of modification, a copying program cannot set it, and
/// it also follows the permissions.
#[cfg(unix)]
pub fn time_of_last_change(metadata: &Metadata) -> Option<(i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.ctime(), metadata.ctime_nsec()))
}

#[cfg(not(unix))]
pub fn time_of_last_change(_: &Metadata) -> Option<(i64, i64)> {
    None
}
