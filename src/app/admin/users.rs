//! Accounts for the web console. Only hashes of passwords and tokens are stored.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, NODE, Op, Refusal, Result, audit, failed, sign};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::format::{Role, USERS, User, UserKey};

pub const PASSWORD_CHARS: RangeInclusive<usize> = 12..=200;
const MAX_NAME_CHARS: usize = 64;

/// About 6 bits for each character, from the system's generator.
pub fn random_secret(chars: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), chars)
}

/// Argon2id with its recommended cost and a random salt.
fn hash(password: &str) -> Result<String> {
    if !PASSWORD_CHARS.contains(&password.chars().count()) {
        return Err(Refusal::PasswordLength {
            fewest_chars: *PASSWORD_CHARS.start(),
            most_chars: *PASSWORD_CHARS.end(),
        }
        .into());
    }
    let hash = Argon2::default()
        .hash_password(password.as_bytes())
        .map_err(failed)?;
    Ok(hash.to_string())
}

fn is_password_of(password: &str, hash: &str) -> bool {
    let Ok(hash) = PasswordHash::new(hash) else {
        return false;
    };
    Argon2::default()
        .verify_password(password.as_bytes(), &hash)
        .is_ok()
}

pub fn user(records: &Records, name: &str) -> Result<Option<User>> {
    Ok(records.get(USERS, UserKey::of(name))?)
}

fn known_user(records: &Records, name: &str) -> Result<User> {
    Ok(user(records, name)?.ok_or(Refusal::NoSuchAccount(name.into()))?)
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
pub struct ChangeUser {
    pub name: String,
    pub action: UserAction,
    pub by: String,
}

#[derive(Serialize, Deserialize)]
pub enum UserAction {
    Add {
        role: Role,
        password: String,
    },
    /// It ends the account's logins and its token.
    SetPassword(String),
    /// It replaces any earlier token.
    SetToken(Digest),
    Remove,
}

impl Op for ChangeUser {
    type Reply = ();

    fn if_no_store(&self) -> IfNoStore {
        match self.action {
            UserAction::Add { .. } => IfNoStore::Make,
            _ => IfNoStore::Refuse,
        }
    }

    fn run(self, app: &App, now: Moment) -> Result<()> {
        let signature = sign(&self.by, "", now)?;
        let name = self.name.trim();
        // Hashing is slow on purpose, so it is done before the change is opened.
        let password_hash = match &self.action {
            UserAction::Add { password, .. } | UserAction::SetPassword(password) => hash(password)?,
            UserAction::SetToken(_) | UserAction::Remove => String::new(),
        };

        let mut change = app.store.change();
        let (action, user) = match self.action {
            UserAction::Add { role, .. } => {
                check_new_name(&app.store, name)?;
                (
                    "added account",
                    User {
                        name: name.into(),
                        role,
                        password_hash,
                        token_hash: None,
                        added_at: now,
                    },
                )
            }
            UserAction::SetPassword(_) => {
                let user = known_user(&app.store, name)?;
                (
                    "set password",
                    User {
                        password_hash,
                        token_hash: None,
                        ..user
                    },
                )
            }
            UserAction::SetToken(token) => {
                let user = known_user(&app.store, name)?;
                (
                    "issued token",
                    User {
                        token_hash: Some(token),
                        ..user
                    },
                )
            }
            UserAction::Remove => {
                known_user(&app.store, name)?;
                audit(&mut change, &signature, "removed account", name, "")?;
                change.remove(USERS, UserKey::of(name));
                return app.commit(change);
            }
        };
        audit(&mut change, &signature, action, name, user.role.as_str())?;
        change.put(USERS, UserKey::of(name), &user)?;
        app.commit(change)
    }
}

fn check_new_name(records: &Records, name: &str) -> Result<()> {
    if user(records, name)?.is_some() {
        return Err(Refusal::AccountExists(name.into()).into());
    }
    let has_good_length = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    // The audit log must tell a person from the node.
    let is_reserved = UserKey::of(name) == UserKey::of(NODE);
    if !has_good_length || is_reserved || name.contains(char::is_control) {
        return Err(Refusal::BadAccountName {
            most_chars: MAX_NAME_CHARS,
            reserved: NODE.into(),
        }
        .into());
    }
    Ok(())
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
