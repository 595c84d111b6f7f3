//! A plan's state, what its results hold against it, and which beams they follow.

use chrono::NaiveDate;

use super::world::criterion;
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion, Measurement, Subject};
use crate::domain::plan::{Beam, PlanId};
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::voids::VoidKind;
use crate::learn::simulate::Site;
use crate::qa::clearance::plan_state::{Demand, PlanFacts, PlanState};
use crate::qa::clearance::related::{has_beam_of, is_same_beam};
use crate::qa::clearance::results::{self, Fault};
use crate::qa::clearance::{Attempt, Limits, Signature, Void};

const PLAN: Subject = Subject::Plan;
const ARC_1: Subject = Subject::Beam(1);
const ARC_2: Subject = Subject::Beam(2);

/// At 3%/2mm, under an action limit of 90% and a model's limit of 95%.
fn result(place: u64, subject: Subject, gpr: f64) -> Attempt {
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

fn voided(attempt: Attempt, place: u64, kind: VoidKind) -> Attempt {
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

fn at_3_3(mut attempt: Attempt) -> Attempt {
    attempt.measurement.criterion = Criterion::defaults()[0].0;
    attempt
}

fn above_50(mut attempt: Attempt) -> Attempt {
    attempt.measurement.criterion.dose_threshold = 50.0;
    attempt
}

fn lenient(attempt: Attempt) -> Attempt {
    Attempt {
        limits: Limits {
            model: None,
            ..attempt.limits
        },
        ..attempt
    }
}

fn without_a_limit(attempt: Attempt) -> Attempt {
    Attempt {
        limits: Limits::default(),
        ..at_3_3(attempt)
    }
}

#[test]
fn what_results_hold_against_a_plan() {
    use Fault::{Failed, UnderModelLimit, Unjudged, VoidedFailure};
    use VoidKind::{SetUp, Typo, WrongPlan};
    let failure = || result(1, PLAN, 78.0);
    let rows = [
        ("a pass", vec![result(1, PLAN, 95.0)], None),
        (
            "under the model's limit",
            vec![result(1, PLAN, 94.9)],
            Some(UnderModelLimit),
        ),
        (
            "a failure, and a passing repeat",
            vec![failure(), result(2, PLAN, 99.0)],
            Some(Failed),
        ),
        (
            "a voided failure",
            vec![voided(failure(), 2, Typo)],
            Some(VoidedFailure),
        ),
        (
            "one that was another plan's",
            vec![voided(failure(), 2, WrongPlan)],
            Some(VoidedFailure),
        ),
        (
            "its other criterion passed",
            vec![voided(failure(), 3, Typo), at_3_3(result(2, PLAN, 99.0))],
            Some(VoidedFailure),
        ),
        (
            "the right value came before the void",
            vec![voided(failure(), 3, Typo), result(2, PLAN, 98.0)],
            None,
        ),
        (
            "another arc has a result",
            vec![
                voided(result(1, ARC_1, 78.0), 2, Typo),
                result(3, ARC_2, 99.0),
            ],
            Some(VoidedFailure),
        ),
        (
            "only one arc has",
            vec![voided(failure(), 2, Typo), result(3, ARC_1, 99.0)],
            Some(VoidedFailure),
        ),
        (
            "both arcs have",
            vec![
                voided(failure(), 2, Typo),
                result(3, ARC_1, 99.0),
                result(4, ARC_2, 99.0),
            ],
            None,
        ),
        (
            "a looser criterion has",
            vec![voided(failure(), 2, Typo), at_3_3(result(3, PLAN, 99.0))],
            Some(VoidedFailure),
        ),
        (
            "its criterion was mistyped",
            vec![
                voided(result(1, PLAN, 94.0), 2, Typo),
                lenient(at_3_3(result(3, PLAN, 94.0))),
            ],
            None,
        ),
        (
            "a higher dose threshold has",
            vec![voided(failure(), 2, Typo), above_50(result(3, PLAN, 99.0))],
            Some(VoidedFailure),
        ),
        (
            "a voided pass",
            vec![voided(result(1, PLAN, 99.0), 2, Typo)],
            None,
        ),
        (
            "a set-up error with no repeat",
            vec![voided(failure(), 2, SetUp)],
            Some(Failed),
        ),
        (
            "one with an earlier pass",
            vec![result(0, PLAN, 99.0), voided(failure(), 2, SetUp)],
            Some(Failed),
        ),
        (
            "one with a passing repeat",
            vec![voided(failure(), 2, SetUp), result(3, PLAN, 99.0)],
            None,
        ),
        (
            "a low rate that no limit judges",
            vec![without_a_limit(result(1, PLAN, 60.0))],
            Some(Unjudged),
        ),
        (
            "beside one that is judged",
            vec![
                without_a_limit(result(1, PLAN, 60.0)),
                result(2, PLAN, 99.0),
            ],
            None,
        ),
        (
            "beside one of another arc",
            vec![
                without_a_limit(result(1, ARC_1, 60.0)),
                result(2, ARC_2, 99.0),
            ],
            Some(Unjudged),
        ),
    ];
    for (name, mut attempts, expected) in rows {
        results::mark_unrepeated_setup_errors(&mut attempts);
        let bad = results::bad_results(&attempts, Some(ActionLimit(90.0)));
        assert_eq!(bad.first().map(|result| result.fault), expected, "{name}");
    }
}

#[test]
fn a_loosened_or_removed_limit_ends_no_failure() {
    let limits = |action: Option<f64>| Limits {
        action: action.map(ActionLimit),
        model: None,
    };
    for today in [Some(80.0), None] {
        assert_eq!(
            limits(Some(90.0)).strictest(limits(today)),
            limits(Some(90.0))
        );
    }
    assert_eq!(
        limits(Some(90.0)).strictest(limits(Some(95.0))),
        limits(Some(95.0))
    );
}

#[test]
fn where_a_plan_stands() {
    use Demand::{Measurement as Asked, NoMeasurement as LowRisk, Nothing};
    use PlanState::{
        Cleared, Failed, Idle, PartlyMeasured, Passed, SignedOff, ToMeasure, ToReview,
    };
    let pass = || vec![result(5, PLAN, 99.0)];
    let typo = || {
        vec![
            voided(result(4, PLAN, 9.9), 6, VoidKind::Typo),
            at_3_3(result(5, PLAN, 99.0)),
        ]
    };
    // The places of the order, the sign-off and the doubt; then its state, and whether it is on the list to measure.
    let rows = [
        ("flagged", Asked, vec![], [None; 3], (ToMeasure, true)),
        ("measured", Asked, pass(), [None; 3], (Passed, false)),
        (
            "one arc of two",
            Asked,
            vec![result(1, ARC_1, 99.0)],
            [None; 3],
            (PartlyMeasured, true),
        ),
        (
            "both arcs",
            Asked,
            vec![result(1, ARC_1, 99.0), result(2, ARC_2, 99.0)],
            [None; 3],
            (Passed, false),
        ),
        (
            "one arc fails",
            Asked,
            vec![result(1, ARC_1, 78.0)],
            [None; 3],
            (Failed, true),
        ),
        (
            "an order on a measured plan",
            Asked,
            pass(),
            [Some(6), None, None],
            (ToMeasure, true),
        ),
        (
            "measured after the order",
            Asked,
            pass(),
            [Some(4), None, None],
            (Passed, false),
        ),
        (
            "signed off",
            Asked,
            vec![],
            [None, Some(1), None],
            (SignedOff, false),
        ),
        (
            "ordered after the sign-off",
            Asked,
            vec![],
            [Some(2), Some(1), None],
            (ToMeasure, true),
        ),
        (
            "a voided failure",
            Asked,
            typo(),
            [None; 3],
            (PartlyMeasured, true),
        ),
        (
            "a low rate that no limit judges",
            Asked,
            vec![without_a_limit(result(1, PLAN, 40.0))],
            [None; 3],
            (PartlyMeasured, true),
        ),
        ("low risk", LowRisk, vec![], [None; 3], (Cleared, false)),
        (
            "in doubt",
            LowRisk,
            vec![],
            [None, None, Some(2)],
            (ToReview, false),
        ),
        (
            "signed off before the doubt",
            LowRisk,
            vec![],
            [None, Some(1), Some(2)],
            (ToReview, false),
        ),
        (
            "one arc measured since",
            LowRisk,
            vec![result(3, ARC_1, 99.0)],
            [None, None, Some(2)],
            (ToReview, false),
        ),
        (
            "measured since",
            LowRisk,
            pass(),
            [None, None, Some(2)],
            (Passed, false),
        ),
        ("superseded", Nothing, vec![], [None; 3], (Idle, false)),
    ];
    for (name, demand, attempts, places, expected) in rows {
        let [ordered, signed_off, doubted] = places.map(|place| place.map(Place));
        let facts = PlanFacts {
            demand,
            beams: vec![1, 2],
            attempts: &attempts,
            highest_limit: Some(ActionLimit(90.0)),
            ordered,
            signed_off,
            doubted,
        };
        assert_eq!(
            (facts.state(), facts.awaits_measurement()),
            expected,
            "{name}"
        );
    }
}

fn with_leaves(beam: &mut Beam, change: fn(usize, f64) -> f64) {
    for point in &mut beam.control_points {
        point.leaves_mm[0] = point.leaves_mm[0]
            .iter()
            .enumerate()
            .map(|(leaf, &mm)| change(leaf, mm))
            .collect();
    }
}

#[test]
fn a_beam_is_known_by_its_apertures() {
    let site = Site {
        control_points: 46,
        ..Site::new(1)
    };
    let [measured, other] = [0, 1].map(|index| site.plan(index, NaiveDate::default()).plan);
    let arc = &measured.groups[0].beams[0];
    type Edit = fn(&mut Beam);
    let rows: [(&str, Edit, bool); 7] = [
        (
            "renamed and rescaled",
            |beam| (beam.number, beam.name, beam.mu) = (7, "Copy".into(), 2.0 * beam.mu),
            true,
        ),
        (
            "run the other way",
            |beam| beam.control_points.reverse(),
            true,
        ),
        ("cut short", |beam| beam.control_points.truncate(12), true),
        (
            "rounded to half a millimetre",
            |beam| with_leaves(beam, |_, mm| (2.0 * mm).round() / 2.0),
            true,
        ),
        (
            "one leaf is pulled back",
            |beam| with_leaves(beam, |leaf, mm| if leaf == 30 { mm - 5.0 } else { mm }),
            true,
        ),
        (
            "every leaf is 3 mm off",
            |beam| with_leaves(beam, |_, mm| mm + 3.0),
            false,
        ),
        (
            "on another MLC",
            |beam| _ = beam.layers[0].boundaries_mm.pop(),
            false,
        ),
    ];
    for (name, edit, expected) in rows {
        let mut copy = arc.clone();
        edit(&mut copy);
        assert_eq!(
            [is_same_beam(arc, &copy), is_same_beam(&copy, arc)],
            [expected; 2],
            "{name}"
        );
    }
    let mut replan = other.clone();
    replan.groups[0].beams[1] = arc.clone();
    assert_eq!(
        [PLAN, ARC_1, ARC_2].map(|subject| has_beam_of(&replan, &measured, subject)),
        [true, true, false]
    );
    assert!(!has_beam_of(&other, &measured, PLAN));
}
