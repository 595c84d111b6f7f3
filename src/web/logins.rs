//! Logins, which expire and end with the node, and the limit on failed attempts.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chrono::TimeDelta;
use tokio::sync::Semaphore;

use super::pages::upload::Upload;
use crate::app::users::{random_secret, user_key};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::User;

const LONGEST_LOGIN: TimeDelta = TimeDelta::hours(12);
const LOGINS_PER_USER: usize = 20;
pub const LOCK_OUT: TimeDelta = TimeDelta::minutes(15);
const FAILURES_PER_NAME: usize = 5;
const FAILURES_PER_ADDRESS: usize = 30;
const SECRET_CHARS: usize = 43;

pub struct Logins {
    /// By the hash of the cookie, so that looking one up reveals nothing of the others.
    open: Mutex<HashMap<Digest, Login>>,
    attempts: Mutex<Vec<Attempt>>,
    /// Each check of a password takes 19 MB.
    pub hashing: Semaphore,
}

#[derive(Clone)]
pub struct Login {
    pub name: String,
    /// As it was at the login, so that a new password ends it.
    pub password_hash: String,
    pub form_token: String,
    started: Moment,
    last_used: Moment,
    /// To show on the next page.
    pub message: Option<Message>,
    pub upload: Option<Arc<Upload>>,
}

#[derive(Clone)]
pub struct Message {
    pub text: String,
    pub is_refusal: bool,
}

struct Attempt {
    name: Digest,
    address: IpAddr,
    at: Moment,
}

impl Default for Logins {
    fn default() -> Self {
        Self {
            open: Mutex::default(),
            attempts: Mutex::default(),
            hashing: Semaphore::new(2),
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// With the password's hash, so that a reset lifts a lock-out.
fn attempts_key(name: &str, password_hash: &str) -> Digest {
    Digest::of_parts([&user_key(name), password_hash])
}

impl Logins {
    /// Counts the attempt as failed until it succeeds, so that many at once gain nothing.
    pub fn may_try(&self, name: &str, password_hash: &str, address: IpAddr, now: Moment) -> bool {
        let (mut attempts, name) = (locked(&self.attempts), attempts_key(name, password_hash));
        attempts.retain(|attempt| now - attempt.at < LOCK_OUT);
        let allowed = attempts
            .iter()
            .filter(|attempt| attempt.name == name)
            .count()
            < FAILURES_PER_NAME
            && attempts
                .iter()
                .filter(|attempt| attempt.address == address)
                .count()
                < FAILURES_PER_ADDRESS;
        attempts.extend(allowed.then_some(Attempt {
            name,
            address,
            at: now,
        }));
        allowed
    }

    /// Gives the cookie's value.
    pub fn start(&self, user: &User, now: Moment) -> String {
        locked(&self.attempts)
            .retain(|attempt| attempt.name != attempts_key(&user.name, &user.password_hash));
        let (mut open, cookie) = (locked(&self.open), random_secret(SECRET_CHARS));
        let own = || open.iter().filter(|(_, login)| login.name == user.name);
        if let Some(oldest) = own()
            .min_by_key(|(_, login)| login.last_used)
            .map(|(key, _)| *key)
            .filter(|_| own().count() >= LOGINS_PER_USER)
        {
            open.remove(&oldest);
        }
        let form_token = random_secret(SECRET_CHARS);
        let login = Login {
            name: user.name.clone(),
            password_hash: user.password_hash.clone(),
            form_token,
            started: now,
            last_used: now,
            message: None,
            upload: None,
        };
        open.insert(Digest::of(cookie.as_bytes()), login);
        cookie
    }

    /// A page that refreshes itself does not count as use, or an unattended screen would stay logged in.
    pub fn find(
        &self,
        key: Digest,
        idle: TimeDelta,
        counts_as_use: bool,
        now: Moment,
    ) -> Option<Login> {
        let mut open = locked(&self.open);
        open.retain(|_, login| now - login.last_used < idle && now - login.started < LONGEST_LOGIN);
        let login = open.get_mut(&key)?;
        if counts_as_use {
            login.last_used = now;
        }
        Some(login.clone())
    }

    pub fn update<T>(&self, key: Digest, change: impl FnOnce(&mut Login) -> T) -> Option<T> {
        locked(&self.open).get_mut(&key).map(change)
    }

    pub fn end(&self, key: Digest) {
        locked(&self.open).remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Role;

    fn at(minutes: i64) -> Moment {
        Moment::default() + TimeDelta::minutes(minutes)
    }

    #[test]
    fn a_login_ends_when_idle_or_old_and_refreshing_does_not_prolong_it() {
        let user = User {
            name: "a".into(),
            role: Role::Viewer,
            password_hash: String::new(),
            token_hash: None,
            added_at: at(0),
        };
        let last_alive = |counts_as_use| {
            let logins = Logins::default();
            let key = Digest::of(logins.start(&user, at(0)).as_bytes());
            (1..2000)
                .take_while(|&minute| {
                    logins
                        .find(key, TimeDelta::minutes(30), counts_as_use, at(minute))
                        .is_some()
                })
                .last()
        };
        assert_eq!([last_alive(false), last_alive(true)], [Some(29), Some(719)]);
    }

    #[test]
    fn attempts_are_limited_by_name_and_by_address_for_a_while() {
        let (logins, address) = (Logins::default(), |last: u8| {
            IpAddr::from([127, 0, 0, last])
        });
        assert_eq!(
            (0..9)
                .filter(|&last| logins.may_try(
                    if last % 2 == 0 { "Name" } else { " name" },
                    "",
                    address(last),
                    at(0)
                ))
                .count(),
            5
        );
        assert_eq!(
            (0..50)
                .filter(|name| logins.may_try(&name.to_string(), "", address(99), at(0)))
                .count(),
            30
        );
        assert!(logins.may_try("name", "a new password", address(1), at(1)));
        assert_eq!(
            [14, 15].map(|minute| logins.may_try("name", "", address(1), at(minute))),
            [false, true]
        );
    }
}
