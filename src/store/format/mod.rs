//! The stored format. `tables.rs` lists all of it: every table, with its key and its record.
//!
//! Records are JSON, and some hold types of the folders above, such as `Frozen` or `Clinic`. So do
//! the objects that they name: assessments, models, and the evidence of checks. The JSON of all of
//! those is part of the format, and `tests/snapshots/records.txt` and `json.txt` pin it. A change
//! that an earlier release's data cannot follow takes a new [`FORMAT`] and a step in `migration/`.

mod accounts;
mod alerts;
mod deliveries;
mod fetching;
mod keys;
mod models;
mod plans;
mod results;
mod tables;
mod terms;

pub use accounts::{AuditEntry, Role, User, UserKey};
pub use alerts::{Alert, AlertKind};
pub use deliveries::{Delivery, DeliveryKey, DeliveryState, Form, HeldAllClear, Lane, OutboxKey};
pub use fetching::{Asked, Content, FetchedCopy, Period};
pub use keys::{Key, Table};
pub use models::{Clearance, DecisionKey, ModelRecord, TakenSettings};
pub use plans::{Arrival, Job, Order, PlanRecord, Report, Review};
pub use results::{MeasurementRecord, Settled, WaitingResult};
pub use tables::{
    ALERTS, AUDIT, AUDIT_KEYS, AWAITED, CLEARANCES, CURRENT, DECISIONS, DELIVERIES, DRAWS, FAILED,
    FORMAT, JOBS, LABELS, MAPPINGS, MEASURED_KIN, MEASUREMENTS, MODELS, MOVED_DESTINATIONS,
    NamedObject, ORDERS, OUTBOX, PLANS, PREDICTIONS, SETTLED, SUMMARIES, TAKEN_SETTINGS, TERMS,
    TableVisitor, UNANNOUNCED, UNFOLLOWED, USED_FOLDERS, USERS, WAITING, visit_every_table,
};
pub use tables::{ASKED, FETCHED, NAMES_ORIGINATOR, PASSED_OVER};
pub use terms::{Term, TermPattern, View};
