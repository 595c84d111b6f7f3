//! What a plan's results hold against it.

use super::attempts::{
    ARC_1, ARC_2, PLAN, above_50, at_3_3, lenient, result, voided, without_a_limit,
};
use crate::domain::gamma::ActionLimit;
use crate::domain::voids::VoidKind;
use crate::qa::clearance::Limits;
use crate::qa::clearance::results::{self, Fault};

#[test]
fn what_results_hold_against_a_plan() {
    use Fault::{Failed, UnderModelLimit, Unjudged, VoidedFailure};
    use VoidKind::{SetUp, Typo, WrongPlan};
    let failure = || result(1, PLAN, 78.0);
    // Each row has its results, and the gravest fault among them.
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
