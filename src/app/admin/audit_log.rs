//! Reading the audit log, and its entries for logins.

use std::net::IpAddr;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::users;
use crate::app::base::{App, IfNoStore, Op, Result, audit, by_node, sign};
use crate::domain::digest::Digest;
use crate::domain::time::{Days, Moment};
use crate::store::format::terms::Condition;
use crate::store::format::{AUDIT, AuditEntry, MODELS, PlanRecord, Term, User};
use crate::store::{Records, search};

const PAGE_ENTRIES: usize = 100;
/// The entries of no more plans than this are put together.
pub const MOST_PLANS: usize = 100;
/// Fewer digits would often be the start of a model's id by chance.
const FEWEST_ID_DIGITS: usize = 6;

const LOGGED_IN: &str = "logged in";
const LOCKED_OUT: &str = "locked out";
/// Anybody can cause a lock-out, so each account gets no more than one entry in this time, and all
/// other names share one.
const BETWEEN_LOCK_OUTS: TimeDelta = TimeDelta::days(1);

#[derive(Default, Serialize, Deserialize)]
pub struct ListAudit {
    pub days: Days,
}

impl Op for ListAudit {
    /// Oldest first.
    type Reply = Vec<AuditEntry>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let Some(period) = Condition::of_days(self.days) else {
            return Ok(app.store.all(AUDIT)?);
        };
        let mut entries = search::page(&app.store, &[period], None, usize::MAX)?.records;
        entries.reverse();
        Ok(entries)
    }
}

/// The newest entries that meet all that is given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AuditPage {
    pub by: Option<String>,
    pub action: Option<String>,
    pub days: Days,
    /// Plans, as the worklist finds them, or the start of a model's id.
    pub about: Option<String>,
    /// [`AuditEntries::older`] of the page before.
    pub before: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AuditEntries {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// Where the next page starts, if there may be one.
    pub older: Option<String>,
    /// [`AuditPage::about`] fits so many plans that not all were looked at.
    pub too_broad: bool,
}

impl Op for AuditPage {
    type Reply = AuditEntries;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let mut conditions = Vec::from_iter(Condition::of_days(self.days));
        conditions.extend(self.by.as_deref().map(Term::person).map(Condition::is));
        conditions.extend(self.action.as_deref().map(Term::action).map(Condition::is));
        let mut too_broad = false;
        if let Some(about) = &self.about {
            let subjects = Subjects::find(&app.store, about)?;
            too_broad = subjects.too_broad;
            conditions.push(Condition::any_of(
                subjects.ids.into_iter().map(Term::subject),
            ));
        }

        let before = self.before.as_deref();
        let page = if conditions.is_empty() {
            search::audit_page(&app.store, before, PAGE_ENTRIES)?
        } else {
            search::page(&app.store, &conditions, before, PAGE_ENTRIES)?
        };
        Ok(AuditEntries {
            entries: page.records,
            older: page.older,
            too_broad,
        })
    }
}

/// The plans and models that a person's words stand for.
#[derive(Default)]
struct Subjects {
    ids: Vec<Digest>,
    too_broad: bool,
}

impl Subjects {
    fn find(records: &Records, typed: &str) -> Result<Self> {
        let mut subjects = Self::default();
        let words = Condition::of_search(typed);
        if !words.is_empty() {
            let plans = search::page::<PlanRecord>(records, &words, None, MOST_PLANS)?;
            subjects.too_broad = plans.too_broad || plans.older.is_some();
            subjects.ids = plans.records.iter().map(|plan| plan.id.0).collect();
        }
        if typed.len() >= FEWEST_ID_DIGITS {
            for entry in records.entries_starting_with(MODELS, &typed.to_lowercase()) {
                let (model, _) = entry?;
                subjects.ids.push(model.0);
            }
        }
        Ok(subjects)
    }
}

/// What the audit log can be filtered by.
#[derive(Serialize, Deserialize)]
pub struct ListAuditChoices;

/// Each in alphabetical order.
#[derive(Serialize, Deserialize)]
pub struct AuditChoices {
    pub people: Vec<String>,
    pub actions: Vec<String>,
}

impl Op for ListAuditChoices {
    type Reply = AuditChoices;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let of_each = |start| search::newest_of_each::<AuditEntry>(&app.store, &start);
        let people = of_each(Term::person(""))?;
        let actions = of_each(Term::action(""))?;
        Ok(AuditChoices {
            people: people.into_iter().map(|entry| entry.by).collect(),
            actions: actions.into_iter().map(|entry| entry.action).collect(),
        })
    }
}

/// It waits for the store's writer. A full disk must not keep the admin out, so a failure is only
/// logged.
pub fn note_login(app: &App, user: &User, from: IpAddr, now: Moment) {
    if let Err(error) = try_to_note_login(app, user, from, now) {
        warn!("cannot put a login from {from} in the audit log: {error}");
    }
}

fn try_to_note_login(app: &App, user: &User, from: IpAddr, now: Moment) -> Result<()> {
    let signature = sign(&user.name, "", now)?;
    let mut change = app.store.change();
    audit(
        &mut change,
        &signature,
        LOGGED_IN,
        "",
        format!("from {from}"),
    )?;
    app.commit(change)
}

/// For each attempt that meets a lock-out, or begins one. It keeps the name only if that is an
/// account's, since people type their password there by mistake.
pub fn note_lock_out(app: &App, typed_name: &str, from: IpAddr, now: Moment) {
    if let Err(error) = try_to_note_lock_out(app, typed_name, from, now) {
        warn!("cannot put a lock-out of {from} in the audit log: {error}");
    }
}

fn try_to_note_lock_out(app: &App, typed_name: &str, from: IpAddr, now: Moment) -> Result<()> {
    let account = users::user(&app.store, typed_name)?.map(|user| user.name);
    let subject = account.as_deref().unwrap_or_default();
    // Asked before the change is opened too, so that a flood of attempts holds up no plan.
    if has_recent_lock_out(&app.store, subject, now)? {
        return Ok(());
    }
    let mut change = app.store.change();
    if has_recent_lock_out(&app.store, subject, now)? {
        return Ok(());
    }

    let mut detail = format!("too many failed logins, the last from {from}");
    if account.is_none() {
        detail += ", under a name that is no account";
    }
    audit(&mut change, &by_node("", now), LOCKED_OUT, subject, detail)?;
    app.commit(change)
}

fn has_recent_lock_out(records: &Records, subject: &str, now: Moment) -> Result<bool> {
    for entry in search::newest_with::<AuditEntry>(records, &Term::action(LOCKED_OUT)) {
        let entry = entry?;
        if (now - entry.at).abs() >= BETWEEN_LOCK_OUTS {
            break;
        }
        if entry.subject == subject {
            return Ok(true);
        }
    }
    Ok(false)
}
