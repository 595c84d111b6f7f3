//! Shares out the process's open files. Each connection takes one, and the store must never find
//! that none is left.

use std::io;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use tracing::warn;

use super::platform;

/// For the store, the log, the destinations and the node's own tasks.
const RESERVED: usize = 64;
/// What we ask the system for.
const AMPLE: usize = 8192;
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(20);

/// How many connections of each kind the node takes at once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ConnectionLimits {
    pub associations: usize,
    /// DICOM connections that have not yet asked for an association.
    pub strangers: usize,
    pub console: usize,
    pub commands: usize,
}

impl ConnectionLimits {
    const USUAL: Self = Self {
        associations: 32,
        strangers: 256,
        console: 256,
        commands: 32,
    };

    /// The first call raises the process's limit on open files, if that is allowed.
    pub fn of_this_process() -> Self {
        static LIMITS: OnceLock<ConnectionLimits> = OnceLock::new();
        *LIMITS.get_or_init(|| {
            let wanted = RESERVED + Self::USUAL.files();
            let allowed = platform::allow_open_files(AMPLE);
            let limits = Self::within(allowed);
            if limits != Self::USUAL {
                warn!(
                    "only {allowed} open files are allowed, so the node takes only {} associations \
                     and {} connections to the console at once; allow it {wanted}",
                    limits.associations, limits.console
                );
            }
            limits
        })
    }

    /// A connection that is being served has files open beside its socket.
    fn files(self) -> usize {
        3 * self.associations + self.strangers + 2 * self.console + 3 * self.commands
    }

    /// If the files do not suffice, all kinds are cut by the same share.
    fn within(files: usize) -> Self {
        let wanted = Self::USUAL.files();
        let available = files.saturating_sub(RESERVED).min(wanted);
        let share_of = |usual: usize| (usual * available / wanted).max(1);
        Self {
            associations: share_of(Self::USUAL.associations),
            strangers: share_of(Self::USUAL.strangers),
            console: share_of(Self::USUAL.console),
            commands: share_of(Self::USUAL.commands),
        }
    }
}

/// Repeats `work` while the process or the system is out of open files, for up to a minute. It is
/// for work that cannot be refused any more, such as syncing what has been written.
pub fn patiently<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let started = Instant::now();
    loop {
        match work() {
            Err(error) if platform::is_out_of_files(&error) && started.elapsed() < PATIENCE => {
                thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_limit_of_1024_files_suffices_and_a_lower_one_cuts_all_kinds() {
        assert_eq!(ConnectionLimits::within(1024), ConnectionLimits::USUAL);
        // 192 of the 960 that connections usually take are a fifth.
        let a_fifth = ConnectionLimits {
            associations: 6,
            strangers: 51,
            console: 51,
            commands: 6,
        };
        assert_eq!(ConnectionLimits::within(256), a_fifth);
        assert_eq!(ConnectionLimits::within(20).associations, 1);
    }

    #[cfg(unix)]
    #[test]
    fn only_a_lack_of_files_is_waited_out() {
        let mut errors = [libc::EMFILE, libc::ENFILE, libc::EIO, libc::EMFILE].into_iter();
        let fail = || Err::<(), _>(io::Error::from_raw_os_error(errors.next().unwrap()));
        assert_eq!(patiently(fail).unwrap_err().raw_os_error(), Some(libc::EIO));
    }
}
