//! Every request that a command can send to the node.

use std::io;

use serde::{Deserialize, Serialize};

use super::write_line;
use crate::app::admin::ListUndelivered;
use crate::app::alerts::*;
use crate::app::backup::*;
use crate::app::history::*;
use crate::app::lifecycle::*;
use crate::app::measurements::*;
use crate::app::models::*;
use crate::app::outbox::*;
use crate::app::plans::*;
use crate::app::review::*;
use crate::app::routine::*;
use crate::app::sheets::*;
use crate::app::status::*;
use crate::app::users::*;
use crate::app::waiting::*;
use crate::app::*;
use crate::system::clock;
use crate::system::platform::LocalStream;

macro_rules! requests {
    ($($op:ident),* $(,)?) => {
        #[derive(Serialize, Deserialize)]
        pub enum Request {
            $($op(Box<$op>)),*
        }

        $(impl From<$op> for Request {
            fn from(op: $op) -> Self {
                Self::$op(Box::new(op))
            }
        })*

        impl Request {
            pub(super) fn answer(self, ops: &Ops, stream: &LocalStream) -> io::Result<()> {
                match self {
                    $(Self::$op(op) => write_line(stream, &op.run(ops, clock::now()).map_err(|error| error.to_string()))),*
                }
            }
        }
    };
}

requests![
    Acknowledge,
    Activate,
    AddMeasurements,
    AddModel,
    AssessFile,
    AssignWaiting,
    ChangeUser,
    DailyCheck,
    DropQueue,
    DiscardWaiting,
    FetchHistory,
    FetchMappings,
    FetchObject,
    FetchObserved,
    ImportPlans,
    ImportSheet,
    ListAudit,
    ListMeasurements,
    ListModels,
    ListPlans,
    ListUndelivered,
    ListUsers,
    ListWaiting,
    MatchWaiting,
    MonthlyCheck,
    MoveQueue,
    NeededObjects,
    QaStatus,
    Reassess,
    RecordCommissioning,
    RecordEvent,
    Resend,
    RestoreMeasurement,
    Revalidate,
    ReviewPlan,
    ShowModel,
    ShowPlan,
    Suspend,
    TakeSnapshot,
    TestAlert,
    VoidMeasurement,
    WasFolderUsed,
];
