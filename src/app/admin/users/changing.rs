//! Adding, changing and removing an account. The last admin always stays.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::finding::{count_admins, find, has_admin, user};
use super::secrets::{hash, random_secret};
use crate::app::base::refusals::accounts::AccountRefusal;
use crate::app::base::{App, IfNoStore, NODE, Op, Refusal, Result, audit, sign};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::qa::clearance::Signature;
use crate::store::format::{Role, USERS, User, UserKey};
use crate::store::{Change, Records};

const MAX_NAME_CHARS: usize = 64;
const TOKEN_CHARS: usize = 43;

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
    /// It is refused once there is an admin.
    AddFirstAdmin {
        password: String,
    },
    /// It takes effect at once, also for the account's open logins and its token.
    SetRole(Role),
    /// It ends the account's logins and its token.
    SetPassword(String),
    /// It replaces any earlier token.
    SetToken(Digest),
    RevokeToken,
    Remove,
}

/// A new API token, and the action that gives it to an account.
pub fn new_token() -> (String, UserAction) {
    let token = random_secret(TOKEN_CHARS);
    let action = UserAction::SetToken(Digest::of(token.as_bytes()));
    (token, action)
}

impl Op for ChangeUser {
    type Reply = ();

    fn if_no_store(&self) -> IfNoStore {
        match self.action {
            UserAction::Add { .. } | UserAction::AddFirstAdmin { .. } => IfNoStore::Make,
            _ => IfNoStore::Refuse,
        }
    }

    fn run(self, app: &App, now: Moment) -> Result<()> {
        let signature = sign(&self.by, "", now)?;
        let name = self.name.trim();
        // Hashing is slow on purpose, so it is done before the change is opened.
        let password_hash = match &self.action {
            UserAction::Add { password, .. }
            | UserAction::AddFirstAdmin { password }
            | UserAction::SetPassword(password) => hash(password)?,
            _ => String::new(),
        };

        let mut edit = Edit {
            change: app.store.change(),
            signature,
            name,
        };
        match self.action {
            UserAction::Add { role, .. } => edit.add(role, password_hash)?,
            UserAction::AddFirstAdmin { .. } => {
                if has_admin(&app.store)? {
                    return Err(AccountRefusal::HasAdmin.into());
                }
                edit.add(Role::Admin, password_hash)?;
            }
            UserAction::SetRole(role) => edit.set_role(role)?,
            UserAction::SetPassword(_) => edit.update("set password", |user| {
                user.password_hash = password_hash;
                user.token_hash = None;
            })?,
            UserAction::SetToken(token) => {
                edit.update("issued token", |user| user.token_hash = Some(token))?;
            }
            UserAction::RevokeToken => {
                edit.update("revoked token", |user| user.token_hash = None)?;
            }
            UserAction::Remove => edit.remove()?,
        }
        app.commit(edit.change)
    }
}

/// A change to one account. While it is open, nobody else can remove the other admins.
struct Edit<'a> {
    change: Change<'a>,
    signature: Signature,
    name: &'a str,
}

impl Edit<'_> {
    fn add(&mut self, role: Role, password_hash: String) -> Result<()> {
        check_new_name(self.change.committed(), self.name)?;
        let user = User {
            name: self.name.nfc().collect(),
            role,
            password_hash,
            token_hash: None,
            added_at: self.signature.at,
        };
        self.change.put(USERS, UserKey::of(self.name), &user)?;
        self.audit("added account", &user, role.as_str())
    }

    fn set_role(&mut self, role: Role) -> Result<()> {
        let (key, mut user) = self.account()?;
        if user.role == role {
            return Ok(());
        }
        self.check_is_not_last_admin(&user)?;
        let detail = format!("from {} to {}", user.role.as_str(), role.as_str());
        user.role = role;
        self.change.put(USERS, key, &user)?;
        self.audit("changed role", &user, &detail)
    }

    fn update(&mut self, action: &str, update: impl FnOnce(&mut User)) -> Result<()> {
        let (key, mut user) = self.account()?;
        update(&mut user);
        self.change.put(USERS, key, &user)?;
        self.audit(action, &user, user.role.as_str())
    }

    fn remove(&mut self) -> Result<()> {
        let (key, user) = self.account()?;
        self.check_is_not_last_admin(&user)?;
        self.change.remove(USERS, key);
        self.audit("removed account", &user, "")
    }

    fn account(&self) -> Result<(UserKey, User)> {
        let found = find(self.change.committed(), self.name)?;
        Ok(found.ok_or(Refusal::NoSuchAccount(self.name.into()))?)
    }

    fn check_is_not_last_admin(&self, user: &User) -> Result<()> {
        if user.role == Role::Admin && count_admins(self.change.committed())? == 1 {
            return Err(AccountRefusal::LastAdmin(user.name.clone()).into());
        }
        Ok(())
    }

    fn audit(&mut self, action: &str, user: &User, detail: &str) -> Result<()> {
        audit(
            &mut self.change,
            &self.signature,
            action,
            &user.name,
            detail,
        )
    }
}

fn check_new_name(records: &Records, name: &str) -> Result<()> {
    if let Some(user) = user(records, name)? {
        return Err(Refusal::AccountExists(user.name).into());
    }
    let has_good_length = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    // The audit log must tell a person from the node.
    let is_reserved = UserKey::of(name) == UserKey::of(NODE);
    let is_invisible = UserKey::of(name) == UserKey::of("");
    if !has_good_length || is_reserved || is_invisible || name.contains(char::is_control) {
        return Err(Refusal::BadAccountName {
            most_chars: MAX_NAME_CHARS,
            reserved: NODE.into(),
        }
        .into());
    }
    Ok(())
}
