//! The limit on failed attempts to log in, for each name and for each address.

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::TimeDelta;

use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::format::{Key, User, UserKey};

/// How long a failed attempt counts.
pub const LOCK_OUT: TimeDelta = TimeDelta::minutes(15);
const FAILURES_PER_NAME: usize = 5;
const FAILURES_PER_ADDRESS: usize = 30;

#[derive(Default)]
pub struct Attempts(Mutex<Vec<Attempt>>);

struct Attempt {
    account: Digest,
    address: IpAddr,
    at: Moment,
}

impl Attempts {
    /// Whether a password may be tried. If so, the attempt counts as failed from now until
    /// [`Self::forget`], so that sending many at once gains nothing.
    pub fn may_try(&self, name: &str, password_hash: &str, address: IpAddr, now: Moment) -> bool {
        let account = account_key(name, password_hash);
        let mut attempts = self.locked();
        attempts.retain(|attempt| now - attempt.at < LOCK_OUT);

        if are_too_many(&attempts, account, address) {
            return false;
        }

        attempts.push(Attempt {
            account,
            address,
            at: now,
        });
        true
    }

    /// Whether the attempt that has just failed was the last that is allowed.
    pub fn is_locked_out(&self, name: &str, password_hash: &str, address: IpAddr) -> bool {
        are_too_many(&self.locked(), account_key(name, password_hash), address)
    }

    /// Forgets the attempts on an account whose user has logged in.
    pub fn forget(&self, user: &User) {
        let account = account_key(&user.name, &user.password_hash);
        self.locked().retain(|attempt| attempt.account != account);
    }

    fn locked(&self) -> MutexGuard<'_, Vec<Attempt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn are_too_many(attempts: &[Attempt], account: Digest, address: IpAddr) -> bool {
    let for_name = attempts.iter().filter(|old| old.account == account);
    let from_address = attempts.iter().filter(|old| old.address == address);
    for_name.count() >= FAILURES_PER_NAME || from_address.count() >= FAILURES_PER_ADDRESS
}

/// The password's hash is part of the key, so that setting a new password lifts a lock-out.
fn account_key(name: &str, password_hash: &str) -> Digest {
    Digest::of_parts([&UserKey::of(name).spell(), password_hash])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minutes: i64) -> Moment {
        Moment::default() + TimeDelta::minutes(minutes)
    }

    fn address(last: u8) -> IpAddr {
        IpAddr::from([127, 0, 0, last])
    }

    #[test]
    fn attempts_are_limited_by_name_and_by_address_for_a_while() {
        let attempts = Attempts::default();

        let for_one_name = (0..9).filter(|&last| {
            let spelling = if last % 2 == 0 { "Name" } else { " name" };
            attempts.may_try(spelling, "", address(last), at(0))
        });
        assert_eq!(for_one_name.count(), 5);

        let from_one_address =
            (0..50).filter(|name| attempts.may_try(&name.to_string(), "", address(99), at(0)));
        assert_eq!(from_one_address.count(), 30);

        assert!(attempts.may_try("name", "a new password", address(1), at(1)));
        assert!(!attempts.may_try("name", "", address(1), at(14)));
        assert!(attempts.may_try("name", "", address(1), at(15)));
    }
}
