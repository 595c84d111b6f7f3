//! Accounts for the web console. Only hashes of passwords and tokens are stored.

use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};

use super::{IfNoStore, NODE, Op, Ops, Result, audit, refused, sign};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::{Role, USERS, User};

pub const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 12..=200;
const MAX_NAME_CHARS: usize = 64;

/// About 6 bits for each character, from the system's generator.
pub fn random_secret(chars: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), chars)
}

/// Argon2id with its recommended cost and a random salt.
fn hash(password: &str) -> Result<String> {
    if !PASSWORD_CHARS.contains(&password.chars().count()) {
        return Err(refused(format!(
            "a password takes {} to {} characters",
            PASSWORD_CHARS.start(),
            PASSWORD_CHARS.end()
        )));
    }
    Argon2::default()
        .hash_password(password.as_bytes())
        .map(|hash| hash.to_string())
        .map_err(refused)
}

pub fn user_key(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Ops {
    pub fn user(&self, name: &str) -> Result<Option<User>> {
        Ok(self.store.get(USERS, user_key(name))?)
    }

    fn known_user(&self, name: &str) -> Result<User> {
        self.user(name)?
            .ok_or_else(|| refused(format!("there is no account {name:?}")))
    }

    /// Takes as long for an unknown name, so that it does not tell which names exist.
    pub fn log_in(&self, name: &str, password: &str) -> Result<Option<User>> {
        static NOBODY: LazyLock<String> =
            LazyLock::new(|| hash(&random_secret(32)).unwrap_or_default());
        let user = self.user(name)?;
        let stored = PasswordHash::new(user.as_ref().map_or(&*NOBODY, |user| &user.password_hash));
        let is_right = stored.is_ok_and(|stored| {
            Argon2::default()
                .verify_password(password.as_bytes(), &stored)
                .is_ok()
        });
        Ok(user.filter(|_| is_right))
    }

    pub fn bearer_of(&self, token: &str) -> Result<Option<User>> {
        Ok(self
            .store
            .all(USERS, "")?
            .into_iter()
            .find(|user| user.token_hash == Some(Digest::of(token.as_bytes()))))
    }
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
        if matches!(self.action, UserAction::Add { .. }) {
            IfNoStore::Make
        } else {
            IfNoStore::Refuse
        }
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<()> {
        let (signature, name) = (sign(&self.by, "", now)?, self.name.trim());
        let password_hash = match &self.action {
            UserAction::Add { password, .. } | UserAction::SetPassword(password) => hash(password)?,
            _ => String::new(),
        };
        let mut change = ops.store.change();
        let (action, user) = match self.action {
            UserAction::Add { .. } if ops.user(name)?.is_some() => {
                return Err(refused(format!("there is an account {name:?} already")));
            }
            UserAction::Add { .. }
                if name.is_empty()
                    || name.chars().count() > MAX_NAME_CHARS
                    || name.contains(char::is_control)
                    || user_key(name) == NODE =>
            {
                return Err(refused(format!(
                    "a name takes 1 to {MAX_NAME_CHARS} characters, and is not {NODE:?}"
                )));
            }
            UserAction::Add { role, .. } => (
                "added account",
                Some(User {
                    name: name.into(),
                    role,
                    password_hash,
                    token_hash: None,
                    added_at: now,
                }),
            ),
            UserAction::SetPassword(_) => (
                "set password",
                Some(User {
                    password_hash,
                    token_hash: None,
                    ..ops.known_user(name)?
                }),
            ),
            UserAction::SetToken(token) => (
                "issued token",
                Some(User {
                    token_hash: Some(token),
                    ..ops.known_user(name)?
                }),
            ),
            UserAction::Remove => ("removed account", ops.known_user(name).map(|_| None)?),
        };
        audit(
            &mut change,
            &signature,
            action,
            name,
            user.as_ref().map_or("", |user| user.role.as_str()),
        )?;
        match user {
            Some(user) => change.put(USERS, user_key(name), &user)?,
            None => change.remove(USERS, user_key(name)),
        }
        ops.commit(change)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ListUsers;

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

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let account = |user: User| Account {
            name: user.name,
            role: user.role,
            has_token: user.token_hash.is_some(),
            added_at: user.added_at,
        };
        Ok(ops.store.all(USERS, "")?.into_iter().map(account).collect())
    }
}
