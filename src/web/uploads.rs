//! Uploads that wait between their preview and their import. They are only in memory, and bounded
//! in number, size and age.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Bytes;
use chrono::TimeDelta;

use super::form::Form;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;

/// Counted from an upload's last change.
pub const HELD_FOR: TimeDelta = TimeDelta::hours(2);
const UPLOADS_PER_USER: usize = 8;
/// Of one upload's files.
pub const MAX_BYTES: usize = 64 << 20;
const BYTES_IN_ALL: usize = MAX_BYTES;

/// The least recently changed first.
#[derive(Default)]
pub struct HeldUploads(Mutex<Vec<Arc<Upload>>>);

pub struct Upload {
    /// It is random, and in the page's path. So each tab has an upload of its own.
    pub id: Digest,
    /// It belongs to the account and not to the login, so that it outlasts logging in again.
    pub user: String,
    pub changed_at: Moment,
    pub files: Vec<HeldFile>,
    /// The form as it was last sent, even if that was refused.
    pub choices: Form,
}

#[derive(Clone)]
pub struct HeldFile {
    /// It may name a patient.
    pub name: String,
    pub hash: Digest,
    pub bytes: Bytes,
}

impl Upload {
    pub fn size(&self) -> usize {
        let files: usize = self.files.iter().map(|file| file.bytes.len()).sum();
        let fields = self.choices.fields.iter();
        let choices: usize = fields.map(|(name, value)| name.len() + value.len()).sum();
        files + choices
    }
}

impl HeldUploads {
    /// In the place of any with its id. The oldest others go if there is no room.
    pub fn hold(&self, upload: Upload) -> Arc<Upload> {
        let mut held = self.unexpired(upload.changed_at);
        held.retain(|other| other.id != upload.id);

        let is_of_user = |other: &Arc<Upload>| other.user == upload.user;
        if held.iter().filter(|other| is_of_user(other)).count() >= UPLOADS_PER_USER
            && let Some(oldest) = held.iter().position(is_of_user)
        {
            held.remove(oldest);
        }
        let room = BYTES_IN_ALL.saturating_sub(upload.size());
        while held.iter().map(|other| other.size()).sum::<usize>() > room {
            held.remove(0);
        }

        let upload = Arc::new(upload);
        held.push(upload.clone());
        upload
    }

    /// The oldest first.
    pub fn of_user(&self, user: &str, now: Moment) -> Vec<Arc<Upload>> {
        let held = self.unexpired(now);
        let of_user = held.iter().filter(|upload| upload.user == user);
        of_user.cloned().collect()
    }

    pub fn let_go(&self, id: Digest, now: Moment) {
        self.unexpired(now).retain(|upload| upload.id != id);
    }

    fn unexpired(&self, now: Moment) -> MutexGuard<'_, Vec<Arc<Upload>>> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|upload| now - upload.changed_at < HELD_FOR);
        held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upload(user: &str, number: u8, bytes: &Bytes) -> Upload {
        Upload {
            id: Digest::of(&[number]),
            user: user.into(),
            changed_at: Moment::default(),
            files: vec![HeldFile {
                name: number.to_string(),
                hash: Digest::of(&[]),
                bytes: bytes.clone(),
            }],
            choices: Form::default(),
        }
    }

    #[test]
    fn the_oldest_uploads_give_way_by_number_size_and_age() {
        let held = HeldUploads::default();
        let names = |user: &str, now: Moment| -> String {
            let uploads = held.of_user(user, now);
            uploads.iter().map(|it| it.files[0].name.clone()).collect()
        };
        let start = Moment::default();
        held.hold(upload("ben", 0, &Bytes::new()));
        for number in 1..=9 {
            held.hold(upload("anna", number, &Bytes::new()));
        }
        assert_eq!(
            [names("anna", start), names("ben", start)],
            ["23456789", "0"]
        );

        let large = Bytes::from(vec![0; 30 << 20]);
        for number in [10, 11, 12] {
            held.hold(upload("cleo", number, &large));
        }
        assert_eq!(names("cleo", start), "1112");
        assert_eq!(names("cleo", start + HELD_FOR), "");
    }
}
