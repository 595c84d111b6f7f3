//! Accounts for the web console. Only hashes of passwords and tokens are stored.

mod changing;
mod finding;
mod secrets;

pub use changing::{ChangeUser, UserAction, new_token};
pub use finding::{Account, ListUsers, bearer_of, has_admin, log_in, user};
pub use secrets::{PASSWORD_CHARS, random_password, random_secret};
