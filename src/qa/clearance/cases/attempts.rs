//! Results of one plan with two arcs, for the cases about a single plan.

use chrono::NaiveDate;

use super::world::criterion;
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion, Measurement, Subject};
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::voids::VoidKind;
use crate::qa::clearance::{Attempt, Limits, Signature, Void};

pub const PLAN: Subject = Subject::Plan;
pub const ARC_1: Subject = Subject::Beam(1);
pub const ARC_2: Subject = Subject::Beam(2);

/// At 3%/2mm, under an action limit of 90% and a model's limit of 95%.
pub fn result(place: u64, subject: Subject, gpr: f64) -> Attempt {
    let measurement = Measurement {
        plan: PlanId(Digest::of(b"plan")),
        subject,
        device: "ArcCHECK".into(),
        criterion: criterion(),
        date: NaiveDate::default().into(),
        gpr,
    };
    Attempt {
        id: measurement.id(),
        measurement,
        entered: Stamp {
            place: Place(place),
            at: Moment::default(),
        },
        limits: Limits {
            action: Some(ActionLimit(90.0)),
            model: Some(ActionLimit(95.0)),
        },
        void: None,
        restored: None,
        is_unexcused: false,
    }
}

pub fn voided(attempt: Attempt, place: u64, kind: VoidKind) -> Attempt {
    let signature = Signature {
        by: "Physicist".into(),
        at: Moment::default(),
        why: "Why".into(),
    };
    Attempt {
        void: Some(Void {
            signature,
            kind,
            place: Place(place),
            beams: vec![1, 2],
        }),
        ..attempt
    }
}

/// Under the looser criterion 3%/3mm.
pub fn at_3_3(mut attempt: Attempt) -> Attempt {
    attempt.measurement.criterion = Criterion::defaults()[0].0;
    attempt
}

/// With a dose threshold of 50%, which leaves out more points.
pub fn above_50(mut attempt: Attempt) -> Attempt {
    attempt.measurement.criterion.dose_threshold = 50.0;
    attempt
}

/// Without a model's limit.
pub fn lenient(attempt: Attempt) -> Attempt {
    Attempt {
        limits: Limits {
            model: None,
            ..attempt.limits
        },
        ..attempt
    }
}

pub fn without_a_limit(attempt: Attempt) -> Attempt {
    Attempt {
        limits: Limits::default(),
        ..at_3_3(attempt)
    }
}
