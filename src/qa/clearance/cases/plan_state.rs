//! A plan's state, and whether it is on the list to measure.

use super::attempts::{ARC_1, ARC_2, PLAN, at_3_3, result, voided, without_a_limit};
use crate::domain::gamma::ActionLimit;
use crate::domain::time::Place;
use crate::domain::voids::VoidKind;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::{Demand, PlanFacts, PlanState};

#[derive(PartialEq)]
enum Worklist {
    On,
    Off,
}

/// A plan with two arcs, and what has happened to it.
#[must_use = "a case tests nothing until it expects something"]
struct PlanCase {
    name: &'static str,
    demand: Demand,
    attempts: Vec<Attempt>,
    ordered: Option<Place>,
    signed_off: Option<Place>,
    doubted: Option<Place>,
}

impl PlanCase {
    fn new(name: &'static str, demand: Demand) -> Self {
        Self {
            name,
            demand,
            attempts: Vec::new(),
            ordered: None,
            signed_off: None,
            doubted: None,
        }
    }

    fn with_results(self, attempts: Vec<Attempt>) -> Self {
        Self { attempts, ..self }
    }

    fn ordered_at(mut self, place: u64) -> Self {
        self.ordered = Some(Place(place));
        self
    }

    fn signed_off_at(mut self, place: u64) -> Self {
        self.signed_off = Some(Place(place));
        self
    }

    fn doubted_at(mut self, place: u64) -> Self {
        self.doubted = Some(Place(place));
        self
    }

    #[track_caller]
    fn expect(self, state: PlanState, worklist: Worklist) {
        let name = self.name;
        let facts = PlanFacts {
            demand: self.demand,
            beams: vec![1, 2],
            attempts: &self.attempts,
            highest_limit: Some(ActionLimit(90.0)),
            ordered: self.ordered,
            signed_off: self.signed_off,
            doubted: self.doubted,
        };
        assert_eq!(facts.state(), state, "{name}");
        assert_eq!(
            facts.awaits_measurement(),
            worklist == Worklist::On,
            "{name}"
        );
    }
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

    PlanCase::new("flagged", Asked).expect(ToMeasure, Worklist::On);
    PlanCase::new("measured", Asked)
        .with_results(pass())
        .expect(Passed, Worklist::Off);
    PlanCase::new("one arc of two", Asked)
        .with_results(vec![result(1, ARC_1, 99.0)])
        .expect(PartlyMeasured, Worklist::On);
    PlanCase::new("both arcs", Asked)
        .with_results(vec![result(1, ARC_1, 99.0), result(2, ARC_2, 99.0)])
        .expect(Passed, Worklist::Off);
    PlanCase::new("one arc fails", Asked)
        .with_results(vec![result(1, ARC_1, 78.0)])
        .expect(Failed, Worklist::On);
    PlanCase::new("an order on a measured plan", Asked)
        .with_results(pass())
        .ordered_at(6)
        .expect(ToMeasure, Worklist::On);
    PlanCase::new("measured after the order", Asked)
        .with_results(pass())
        .ordered_at(4)
        .expect(Passed, Worklist::Off);
    PlanCase::new("signed off", Asked)
        .signed_off_at(1)
        .expect(SignedOff, Worklist::Off);
    PlanCase::new("ordered after the sign-off", Asked)
        .ordered_at(2)
        .signed_off_at(1)
        .expect(ToMeasure, Worklist::On);
    PlanCase::new("a voided failure", Asked)
        .with_results(typo())
        .expect(PartlyMeasured, Worklist::On);
    PlanCase::new("a low rate that no limit judges", Asked)
        .with_results(vec![without_a_limit(result(1, PLAN, 40.0))])
        .expect(PartlyMeasured, Worklist::On);
    PlanCase::new("low risk", LowRisk).expect(Cleared, Worklist::Off);
    PlanCase::new("in doubt", LowRisk)
        .doubted_at(2)
        .expect(ToReview, Worklist::Off);
    PlanCase::new("signed off before the doubt", LowRisk)
        .signed_off_at(1)
        .doubted_at(2)
        .expect(ToReview, Worklist::Off);
    PlanCase::new("one arc measured since", LowRisk)
        .with_results(vec![result(3, ARC_1, 99.0)])
        .doubted_at(2)
        .expect(ToReview, Worklist::Off);
    PlanCase::new("measured since", LowRisk)
        .with_results(pass())
        .doubted_at(2)
        .expect(Passed, Worklist::Off);
    PlanCase::new("superseded", Nothing).expect(Idle, Worklist::Off);
}
