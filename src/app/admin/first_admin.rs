//! The first admin of a new installation. There is no default password: whoever can read what the
//! node prints gets a link that works once.

use crate::app::admin::users::{self, ChangeUser, UserAction, random_secret};
use crate::app::base::refusals::settings::SettingsRefusal;
use crate::app::base::{App, Op, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::format::User;

/// About 190 bits.
const TOKEN_CHARS: usize = 32;

/// The link's token, unless there is an admin. Only its hash is kept, and only in memory.
pub fn invite(app: &App) -> Result<Option<String>> {
    if users::has_admin(&app.store)? {
        return Ok(None);
    }
    let token = random_secret(TOKEN_CHARS);
    *app.first_admin_token() = Some(Digest::of(token.as_bytes()));
    Ok(Some(token))
}

/// Refuses a token that is wrong or used. An admin who was added by a command ends it too.
pub fn check_invitation(app: &App, token: &str) -> Result<()> {
    let is_right = *app.first_admin_token() == Some(Digest::of(token.as_bytes()));
    if !is_right || users::has_admin(&app.store)? {
        return Err(SettingsRefusal::LinkEnded.into());
    }
    Ok(())
}

/// Makes the account. A refused name or password leaves the link valid.
pub fn accept(app: &App, token: &str, name: &str, password: &str, now: Moment) -> Result<User> {
    check_invitation(app, token)?;
    let adding = ChangeUser {
        name: name.into(),
        action: UserAction::AddFirstAdmin {
            password: password.into(),
        },
        by: name.into(),
    };
    adding.run(app, now)?;
    *app.first_admin_token() = None;
    Ok(users::user(&app.store, name)?.ok_or(SettingsRefusal::LinkEnded)?)
}
