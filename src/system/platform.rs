//! All that differs between Unix and Windows. Only Linux is tested.

use std::io;
use std::path::Path;

#[cfg(unix)]
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};
#[cfg(windows)]
pub use uds_windows::{UnixListener as LocalListener, UnixStream as LocalStream};

/// On Windows a folder takes its parent's access list.
pub fn make_owner_only(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    #[cfg(not(unix))]
    let _ = folder;
    Ok(())
}

pub fn is_root_in_anothers(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root()
        && folder
            .metadata()
            .is_ok_and(|own| std::os::unix::fs::MetadataExt::uid(&own) != 0);
    #[cfg(not(unix))]
    {
        let _ = folder;
        false
    }
}

/// For what another program of the same group collects.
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

/// Makes a rename in the folder survive a power cut. NTFS journals it by itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        std::fs::File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

/// A socket's path may have only about 100 bytes, so on Linux it goes through the open folder.
pub fn with_socket_path<T>(
    folder: &Path,
    name: &str,
    then: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    #[cfg(target_os = "linux")]
    if folder.as_os_str().len() + name.len() >= 100 {
        let open = std::fs::File::open(folder)?;
        return then(Path::new(&format!(
            "/proc/self/fd/{}/{name}",
            std::os::fd::AsRawFd::as_raw_fd(&open)
        )));
    }
    then(&folder.join(name))
}

/// Without this, a sender with Nagle's algorithm on waits 40 ms for each delayed acknowledgement.
pub fn acknowledge_at_once(socket: &tokio::net::TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_quickack(true);
    #[cfg(not(target_os = "linux"))]
    let _ = socket;
}

/// glibc keeps a heap for each thread, and each would grow to the size of sled's cache. Call it before any thread starts.
pub fn use_one_heap() {
    // SAFETY: it takes two integers, and only sets a limit inside malloc.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Leaves the processor to a node on the same machine. Threads started later inherit it.
pub fn lower_priority() {
    #[cfg(unix)]
    let _ = rustix::process::nice(15);
}

/// Starts listening at once, so that a signal during start-up is not lost.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut first, mut second) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        )
    };
    #[cfg(windows)]
    let (mut first, mut second) = (
        tokio::signal::windows::ctrl_c()?,
        tokio::signal::windows::ctrl_shutdown()?,
    );
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}

/// Who runs this command, for the audit log when `--by` is not given.
pub fn user_name() -> String {
    ["SUDO_USER", "USER", "USERNAME", "LOGNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|user| !user.is_empty()))
        .unwrap_or("unnamed user".into())
}
