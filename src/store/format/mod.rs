//! The stored format. `tables.rs` lists all of it: every table, with its key and its record.
//!
//! Records are JSON, and some hold types of the folders above, such as `Frozen` or `Clinic`. So do
//! the objects that they name: assessments, models, and the evidence of checks. The JSON of all of
//! those is part of the format, and `tests/snapshots/records.txt` and `json.txt` pin it. A change
//! that an earlier release's data cannot follow takes a new [`FORMAT`] and a step in `migration/`.

mod accounts;
mod alerts;
pub mod background;
pub mod complexity;
mod declaring;
pub mod deliveries;
pub mod erasure;
mod fetching;
pub mod inboxes;
pub mod indexes;
mod keys;
pub mod logs;
mod models;
mod plans;
pub mod qa_records;
mod results;
pub mod search_words;
pub mod stock;
mod tables;
pub mod terms;

pub use accounts::{AuditEntry, Role, User, UserKey};
pub use alerts::{Alert, AlertKind};
pub use declaring::{NamedObject, TableVisitor};
pub use deliveries::{Delivery, DeliveryKey, DeliveryState, Form, HeldAllClear, Lane, OutboxKey};
pub use fetching::{Asked, Content, FetchedCopy, Period};
pub use inboxes::{Outage, OutageCause, SeenFile, SeenRow, UnusableFile};
pub use keys::{Key, Table};
pub use models::{Clearance, DecisionKey, ModelRecord, TakenSettings};
pub use plans::{Arrival, Job, Order, PlanRecord, Report, Review};
pub use results::{MeasurementRecord, Settled, WaitingResult};
pub use tables::{
    ALERTS, ASKED, AUDIT, AUDIT_KEYS, AWAITED, CLEARANCES, CONSEQUENCES_DUE, CURRENT, DECISIONS,
    DELIVERIES, DRAWS, FAILED, FETCHED, FORMAT, INBOX_FILES, INBOX_OUTAGES, INBOX_ROWS,
    INBOX_SHEETS, JOBS, LABELS, MAPPINGS, MEASURED_KIN, MEASUREMENTS, MODELS, MOVED_DESTINATIONS,
    NAMES_ORIGINATOR, ORDERS, OUTBOX, PASSED_OVER, PLANS, PREDICTIONS, SETTLED, SUMMARIES,
    TAKEN_SETTINGS, TERMS, UNANNOUNCED, UNUSABLE_FILES, USED_FOLDERS, USERS, WAITING,
    visit_every_table,
};
pub use terms::{Term, TermPattern, View};
