//! Who is logged in, and what each login keeps from one page to the next. Logins expire, and since
//! they are only in memory, they end with the node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chrono::TimeDelta;

use super::form::Form;
use crate::app::admin::users::random_secret;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::format::User;

/// The name of the cookie that holds a login's secret.
pub const COOKIE: &str = "psqa_login";
const LONGEST_LOGIN: TimeDelta = TimeDelta::hours(12);
const LOGINS_PER_USER: usize = 20;
const SECRET_CHARS: usize = 43;

/// Each is found by the hash of its cookie, so that looking one up reveals nothing of the others.
#[derive(Default)]
pub struct Logins(Mutex<HashMap<Digest, Login>>);

#[derive(Clone)]
pub struct Login {
    pub name: String,
    /// As it was at the login, so that a new password ends it.
    pub password_hash: String,
    /// Every posted form must hold it.
    pub form_token: String,
    started: Moment,
    last_used: Moment,
    /// To show on the next page.
    pub message: Option<Message>,
    /// To fill in again on the next page.
    pub typed: Option<Arc<Typed>>,
}

/// What came of an action.
#[derive(Clone)]
pub struct Message {
    pub text: String,
    pub kind: MessageKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MessageKind {
    Done,
    /// It was done, and something grave followed, such as a suspension.
    Warning,
    Refusal,
}

/// A form that was sent and not carried out.
pub struct Typed {
    /// The path that it was sent to.
    pub action: String,
    pub form: Form,
}

/// What made the browser send a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    ByPerson,
    /// A page refreshed itself. That does not prolong the login, or an unattended screen would stay
    /// logged in.
    Automatic,
}

impl Logins {
    /// Returns the cookie's value.
    pub fn start(&self, user: &User, now: Moment) -> String {
        let cookie = random_secret(SECRET_CHARS);
        let login = Login {
            name: user.name.clone(),
            password_hash: user.password_hash.clone(),
            form_token: random_secret(SECRET_CHARS),
            started: now,
            last_used: now,
            message: None,
            typed: None,
        };

        let mut open = self.locked();
        make_room_for(&user.name, &mut open);
        open.insert(Digest::of(cookie.as_bytes()), login);
        cookie
    }

    /// None if there is no such login, or it has expired.
    pub fn find(
        &self,
        key: Digest,
        idle_limit: TimeDelta,
        activity: Activity,
        now: Moment,
    ) -> Option<Login> {
        let mut open = self.locked();
        open.retain(|_, login| !login.has_expired(idle_limit, now));

        let login = open.get_mut(&key)?;
        if activity == Activity::ByPerson {
            login.last_used = now;
        }
        Some(login.clone())
    }

    pub fn update<T>(&self, key: Digest, change: impl FnOnce(&mut Login) -> T) -> Option<T> {
        self.locked().get_mut(&key).map(change)
    }

    pub fn end(&self, key: Digest) {
        self.locked().remove(&key);
    }

    fn locked(&self) -> MutexGuard<'_, HashMap<Digest, Login>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Login {
    fn has_expired(&self, idle_limit: TimeDelta, now: Moment) -> bool {
        now - self.last_used >= idle_limit || now - self.started >= LONGEST_LOGIN
    }
}

/// If the user has as many logins as one may have, ends the one that has been idle for longest.
fn make_room_for(name: &str, open: &mut HashMap<Digest, Login>) {
    let of_user = open.iter().filter(|(_, login)| login.name == name);
    if of_user.clone().count() < LOGINS_PER_USER {
        return;
    }
    if let Some((&idlest, _)) = of_user.min_by_key(|(_, login)| login.last_used) {
        open.remove(&idlest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::format::Role;

    fn at(minutes: i64) -> Moment {
        Moment::default() + TimeDelta::minutes(minutes)
    }

    /// The last minute in which a login is open, if it sends a request every minute.
    fn last_minute_open(activity: Activity) -> Option<i64> {
        let user = User {
            name: "a".into(),
            role: Role::Viewer,
            password_hash: String::new(),
            token_hash: None,
            added_at: at(0),
        };
        let logins = Logins::default();
        let key = Digest::of(logins.start(&user, at(0)).as_bytes());
        let idle_limit = TimeDelta::minutes(30);

        (1..2000)
            .take_while(|&minute| logins.find(key, idle_limit, activity, at(minute)).is_some())
            .last()
    }

    #[test]
    fn a_login_ends_when_idle_or_old_and_refreshing_does_not_prolong_it() {
        assert_eq!(last_minute_open(Activity::Automatic), Some(29));
        assert_eq!(last_minute_open(Activity::ByPerson), Some(719));
    }
}
