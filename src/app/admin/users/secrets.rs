//! Making and checking passwords.

use std::ops::RangeInclusive;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use rand::distr::{Alphanumeric, Distribution, SampleString};

use crate::app::base::{Refusal, Result, failed};

pub const PASSWORD_CHARS: RangeInclusive<usize> = 12..=200;
const RANDOM_PASSWORD_CHARS: usize = 20;
/// Somebody has to read a random password off a screen.
const LOOK_ALIKE: [char; 5] = ['0', 'O', '1', 'l', 'I'];

/// About 6 bits for each character, from the system's generator.
pub fn random_secret(chars: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), chars)
}

pub fn random_password() -> String {
    let characters = Alphanumeric.sample_iter(rand::rng()).map(char::from);
    characters
        .filter(|character| !LOOK_ALIKE.contains(character))
        .take(RANDOM_PASSWORD_CHARS)
        .collect()
}

/// Argon2id with its recommended cost and a random salt.
pub(super) fn hash(password: &str) -> Result<String> {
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

pub(super) fn is_password_of(password: &str, hash: &str) -> bool {
    let Ok(hash) = PasswordHash::new(hash) else {
        return false;
    };
    Argon2::default()
        .verify_password(password.as_bytes(), &hash)
        .is_ok()
}
