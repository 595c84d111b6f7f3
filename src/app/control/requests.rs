//! Every request that a command can send to the node.

use std::io;

use serde::{Deserialize, Serialize};

use super::wire::{SentError, write_line};
use crate::app::base::{App, Op};
use crate::app::{
    admin, alerts, erasure, fetching, logs, models, outbox, period, plans, qa_records, results,
    survey,
};
use crate::system::clock;
use crate::system::platform::LocalStream;

/// Makes a variant of [`Request`] for each op, and answers it by running the op.
macro_rules! requests {
    ($($(#[$attribute:meta])* $name:ident: $op:ty,)*) => {
        #[derive(Serialize, Deserialize)]
        pub enum Request {
            $($(#[$attribute])* $name(Box<$op>)),*
        }

        $(impl From<$op> for Request {
            fn from(op: $op) -> Self {
                Self::$name(Box::new(op))
            }
        })*

        impl Request {
            pub(super) fn answer(self, app: &App, stream: &LocalStream) -> io::Result<()> {
                match self {
                    $(Self::$name(op) => answer(*op, app, stream)),*
                }
            }
        }
    };
}

fn answer(op: impl Op, app: &App, stream: &LocalStream) -> io::Result<()> {
    let reply = op.run(app, clock::now()).and_then(|reply| {
        // It may tell of an assessment or a delivery that a crash could still undo.
        app.store.sync()?;
        Ok(reply)
    });
    write_line(stream, &reply.map_err(SentError::from))
}

requests! {
    ListAudit: admin::audit_log::ListAudit,
    TakeInventory: admin::TakeInventory,
    TakeSnapshot: admin::TakeSnapshot,
    ChangeUser: admin::users::ChangeUser,
    ListUsers: admin::users::ListUsers,
    Acknowledge: alerts::Acknowledge,
    TestAlert: alerts::TestAlert,
    ErasePatient: erasure::ErasePatient,
    FinishErasure: erasure::FinishErasure,
    PreviewErasure: erasure::PreviewErasure,
    AskFor: fetching::AskFor,
    BeginFetch: fetching::BeginFetch,
    EndFetch: fetching::EndFetch,
    ListAbsent: fetching::ListAbsent,
    SettleBatch: fetching::SettleBatch,
    ImportLogs: logs::ImportLogs,
    ListLogs: logs::ListLogs,
    MatchWaitingLogs: logs::MatchWaitingLogs,
    ShowLogs: logs::ShowLogs,
    Activate: models::Activate,
    AddModel: models::AddModel,
    DailyCheck: models::DailyCheck,
    FetchEvidence: models::FetchEvidence,
    FetchHistory: models::FetchHistory,
    #[serde(rename = "FetchObserved")]
    FetchBackground: models::FetchBackground,
    ListModels: models::ListModels,
    MonthlyCheck: models::MonthlyCheck,
    QaStatus: models::QaStatus,
    RecordCommissioning: models::RecordCommissioning,
    RecordEvent: models::RecordEvent,
    Revalidate: models::Revalidate,
    ShowModel: models::ShowModel,
    Suspend: models::Suspend,
    DropQueue: outbox::DropQueue,
    ListUndelivered: outbox::ListUndelivered,
    MoveQueue: outbox::MoveQueue,
    Resend: outbox::Resend,
    ResendRecord: outbox::ResendRecord,
    WasFolderUsed: outbox::WasFolderUsed,
    AssessFile: plans::AssessFile,
    FetchObject: plans::FetchObject,
    ImportPlans: plans::ImportPlans,
    ListPlans: plans::ListPlans,
    Reassess: plans::Reassess,
    ReviewPlan: plans::ReviewPlan,
    ShowPlan: plans::ShowPlan,
    ReportPeriod: period::ReportPeriod,
    RecordDoseCheck: qa_records::RecordDoseCheck,
    ShowRecord: qa_records::ShowRecord,
    AddMeasurements: results::AddMeasurements,
    AssignWaiting: results::AssignWaiting,
    DiscardWaiting: results::DiscardWaiting,
    FetchMappings: results::FetchMappings,
    FetchResultPdf: results::FetchResultPdf,
    FindEarlierRows: results::FindEarlierRows,
    ImportSheet: results::ImportSheet,
    ListMeasurements: results::ListMeasurements,
    ListWaiting: results::ListWaiting,
    MatchWaiting: results::MatchWaiting,
    RestoreMeasurement: results::RestoreMeasurement,
    VoidMeasurement: results::VoidMeasurement,
    SurveyHistory: survey::SurveyHistory,
    ComparePlans: plans::compare::ComparePlans,
}
