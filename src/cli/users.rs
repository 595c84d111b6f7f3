//! `users`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::output::{Listing, remark, say};
use super::{Author, Context, Exit};
use crate::app::users::{ChangeUser, ListUsers, UserAction, random_secret};
use crate::domain::digest::Digest;
use crate::domain::time::to_the_minute;
use crate::store::Role;

pub const PASSWORD_CHARS: usize = 20;
const TOKEN_CHARS: usize = 43;

#[derive(Subcommand)]
pub enum Users {
    /// Add an account, and print its random password
    Add {
        #[command(flatten)]
        account: Named,
        #[arg(long, value_enum, default_value = "viewer")]
        role: Role,
        #[command(flatten)]
        password: Password,
    },
    /// The accounts and their roles
    List(Listing),
    /// Remove an account; its logins and token end at once
    Remove(Named),
    /// Give an account a new password, and end its logins
    Reset {
        #[command(flatten)]
        account: Named,
        #[command(flatten)]
        password: Password,
    },
    /// Print a new API token for an account; it replaces the old one
    Token(Named),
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

impl Named {
    fn change(&self, context: &Context, action: UserAction) -> Result<()> {
        context.call(ChangeUser {
            name: self.name.clone(),
            action,
            by: self.author.name(),
        })
    }

    fn set_password(
        &self,
        context: &Context,
        source: &Password,
        action: impl FnOnce(String) -> UserAction,
    ) -> Result<()> {
        if source.password_stdin {
            let line = std::io::stdin()
                .lines()
                .next()
                .transpose()?
                .unwrap_or_default();
            return self.change(context, action(line));
        }
        let password = random_secret(PASSWORD_CHARS);
        self.change(context, action(password.clone()))?;
        remark("This password is shown only once. Its owner can change it in the console.");
        say(password)
    }
}

impl Users {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Add {
                account,
                role,
                password,
            } => account.set_password(context, &password, |password| UserAction::Add {
                role,
                password,
            })?,
            Self::Reset { account, password } => {
                account.set_password(context, &password, UserAction::SetPassword)?
            }
            Self::Remove(account) => account.change(context, UserAction::Remove)?,
            Self::Token(account) => {
                let token = random_secret(TOKEN_CHARS);
                account.change(context, UserAction::SetToken(Digest::of(token.as_bytes())))?;
                say(token)?;
            }
            Self::List(listing) => listing.print(
                &context.call(ListUsers)?,
                ["name", "role", "has_token", "added"],
                |account| {
                    [
                        account.name.clone(),
                        account.role.as_str().into(),
                        account.has_token.to_string(),
                        to_the_minute(account.added_at),
                    ]
                },
            )?,
        }
        Ok(Exit::Done)
    }
}
