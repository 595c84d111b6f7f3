//! `users`: the console's accounts, their passwords and their API tokens.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::context::{Author, Context};
use super::exit::Exit;
use super::output::{Listing, remark, say};
use crate::app::admin::users::{ChangeUser, ListUsers, UserAction, new_token, random_password};
use crate::domain::time::to_the_minute;
use crate::store::format::Role;

#[derive(Subcommand)]
pub enum Users {
    /// Add an account, and print its random password
    Add {
        #[command(flatten)]
        account: Named,
        #[arg(long, value_enum, ignore_case = true, default_value = "viewer")]
        role: Role,
        #[command(flatten)]
        password: Password,
    },
    /// The accounts and their roles
    List(Listing),
    /// Give an account another role; the last admin keeps theirs
    Role {
        #[command(flatten)]
        account: Named,
        #[arg(value_enum, ignore_case = true)]
        role: Role,
    },
    /// Remove an account, but never the last admin; its logins and token end at once
    Remove(Named),
    /// Give an account a new password, and end its logins
    Reset {
        #[command(flatten)]
        account: Named,
        #[command(flatten)]
        password: Password,
    },
    /// Print a new API token for an account; it replaces the old one
    Token {
        #[command(flatten)]
        account: Named,
        /// End the account's token, and make no new one
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    author: Author,
}

#[derive(Args)]
pub struct Password {
    /// Read the password from standard input instead
    #[arg(long)]
    password_stdin: bool,
}

impl Users {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Add {
                account,
                role,
                password,
            } => {
                let add = |password| UserAction::Add { role, password };
                account.set_password(context, &password, add)?;
            }
            Self::List(listing) => list(context, listing)?,
            Self::Role { account, role } => account.change(context, UserAction::SetRole(role))?,
            Self::Remove(account) => account.change(context, UserAction::Remove)?,
            Self::Reset { account, password } => {
                account.set_password(context, &password, UserAction::SetPassword)?;
            }
            Self::Token { account, revoke } if revoke => {
                account.change(context, UserAction::RevokeToken)?;
            }
            Self::Token { account, .. } => {
                let (token, action) = new_token();
                account.change(context, action)?;
                say(token)?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Named {
    fn change(&self, context: &Context, action: UserAction) -> Result<()> {
        context.call(ChangeUser {
            name: self.name.clone(),
            action,
            by: self.author.name(),
        })
    }

    /// `action_for` makes the change from the password, which is read or drawn at random.
    fn set_password(
        &self,
        context: &Context,
        source: &Password,
        action_for: impl FnOnce(String) -> UserAction,
    ) -> Result<()> {
        if source.password_stdin {
            let first_line = std::io::stdin().lines().next().transpose()?;
            return self.change(context, action_for(first_line.unwrap_or_default()));
        }

        let password = random_password();
        self.change(context, action_for(password.clone()))?;
        remark("This password is shown only once. Its owner can change it in the console.");
        say(password)
    }
}

fn list(context: &Context, listing: Listing) -> Result<()> {
    let header = ["name", "role", "has_token", "added"];
    listing.print(&context.call(ListUsers)?, header, |account| {
        [
            account.name.clone(),
            account.role.as_str().into(),
            account.has_token.to_string(),
            to_the_minute(account.added_at),
        ]
    })
}
