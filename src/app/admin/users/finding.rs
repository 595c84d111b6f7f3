//! Finding an account by its name, its password or its token, and listing them all.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::secrets::{hash, is_password_of, random_secret};
use crate::app::base::{App, IfNoStore, Op, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::format::{Role, USERS, User, UserKey};

pub fn user(records: &Records, name: &str) -> Result<Option<User>> {
    Ok(find(records, name)?.map(|(_, user)| user))
}

/// The account with this name in any spelling, and the key that it is stored under.
///
/// Earlier releases made an account for each Unicode spelling of a name. Where two such exist, each
/// still answers to its own spelling, so that nobody is locked out or gets the other's role.
pub(super) fn find(records: &Records, name: &str) -> Result<Option<(UserKey, User)>> {
    let wanted = UserKey::of(name);
    let mut found = None;
    for entry in records.entries(USERS) {
        let (key, user) = entry?;
        if user.name.to_lowercase() == name.trim().to_lowercase() {
            return Ok(Some((key, user)));
        }
        if UserKey::of(&user.name) == wanted {
            found = Some((key, user));
        }
    }
    Ok(found)
}

pub(super) fn count_admins(records: &Records) -> Result<usize> {
    let users = records.all(USERS)?;
    Ok(users.iter().filter(|user| user.role == Role::Admin).count())
}

pub fn has_admin(records: &Records) -> Result<bool> {
    Ok(count_admins(records)? > 0)
}

/// It takes as long for an unknown name, so that it does not tell which names exist.
pub fn log_in(records: &Records, name: &str, password: &str) -> Result<Option<User>> {
    static NOBODYS_HASH: LazyLock<String> =
        LazyLock::new(|| hash(&random_secret(32)).unwrap_or_default());
    // Made for every name, so that the first login does not tell either.
    let nobodys_hash = &*NOBODYS_HASH;
    match user(records, name)? {
        Some(user) if is_password_of(password, &user.password_hash) => Ok(Some(user)),
        Some(_) => Ok(None),
        None => {
            std::hint::black_box(is_password_of(password, nobodys_hash));
            Ok(None)
        }
    }
}

pub fn bearer_of(records: &Records, token: &str) -> Result<Option<User>> {
    let hash = Digest::of(token.as_bytes());
    let users = records.all(USERS)?;
    Ok(users.into_iter().find(|user| user.token_hash == Some(hash)))
}

#[derive(Serialize, Deserialize)]
pub struct ListUsers;

/// An account without its secrets.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub role: Role,
    pub has_token: bool,
    pub added_at: Moment,
}

impl Op for ListUsers {
    type Reply = Vec<Account>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let mut accounts = Vec::new();
        for user in app.store.all(USERS)? {
            accounts.push(Account {
                name: user.name,
                role: user.role,
                has_token: user.token_hash.is_some(),
                added_at: user.added_at,
            });
        }
        Ok(accounts)
    }
}
