//! A simulated clinic's year: history, training, commissioning, shadow, live, monthly checks, then
//! an error that nobody records.

use chrono::TimeDelta;
use psqa::app::models::{DailyCheck, MonthlyCheck, QaStatus};
use psqa::qa::clearance::Cause;
use psqa::qa::verdict::Verdict;

use crate::support::clinic::{BY, Clinic, TRAINED, outcome};

const PLANS_PER_DAY: usize = 2;
const ERROR_DAY: usize = 301;

#[test]
fn a_live_model_saves_work_for_months_and_a_leaf_gap_error_suspends_it() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    let (mut saved, mut drawn, mut failures, mut missed, mut suspended_after) = (0, 0, 0, 0, None);
    let mut cleared_with_the_error = Vec::new();
    for day in 1..=364 {
        clinic.wait(TimeDelta::days(1));
        if day == ERROR_DAY {
            clinic.site.errors.leaf_gap_mm = -0.8;
        }
        clinic.run(DailyCheck).unwrap();
        for _ in 0..PLANS_PER_DAY {
            let plan = clinic.new_plan(None);
            let (was_live, assessment) = (clinic.state(model) == "live", clinic.send(&plan));
            let results = clinic.entries(&plan, 0);
            let fails = results
                .iter()
                .zip([90.0, 90.0, 80.0])
                .any(|(entry, limit)| entry.gpr < limit);
            assert!(was_live || assessment.verdict == Verdict::Measure);
            if day < ERROR_DAY {
                saved += usize::from(assessment.verdict == Verdict::LowRisk);
                drawn += usize::from(outcome(&assessment).1 == ["random_sample"]);
                failures += usize::from(fails);
                missed += usize::from(fails && assessment.verdict == Verdict::LowRisk);
            }
            if assessment.verdict != Verdict::LowRisk {
                clinic.enter(results);
            } else if day >= ERROR_DAY {
                cleared_with_the_error.push(assessment.id);
            }
        }
        if day % 30 == 0 && day < ERROR_DAY {
            clinic.measure(&reference[..3], day);
            let checked = clinic
                .run(MonthlyCheck {
                    by: BY.into(),
                    why: "Reviewed".into(),
                    ..Default::default()
                })
                .unwrap();
            assert!(checked.passed, "day {day}: {checked:?}");
        }
        if clinic.state(model) != "live" && suspended_after.is_none() {
            assert!(day >= ERROR_DAY, "a false suspension on day {day}");
            suspended_after = Some((day + 1 - ERROR_DAY) * PLANS_PER_DAY);
        }
    }
    let plans = (ERROR_DAY - 1) * PLANS_PER_DAY;
    assert!(
        saved > plans / 3 && failures > 50 && missed <= failures / 10,
        "{saved} of {plans} saved, {missed} of {failures} missed"
    );
    assert!(
        (0.04..0.18).contains(&(drawn as f64 / (drawn + saved) as f64)),
        "{drawn} drawn"
    );
    assert!(
        suspended_after.is_some_and(|plans| plans <= 100),
        "{suspended_after:?}"
    );
    let status = clinic.run(QaStatus).unwrap();
    assert!(matches!(
        status.models[0].model.machines[0].standing.holds[0].cause,
        Cause::Drift(_)
    ));
    let to_review: Vec<_> = status.models[0]
        .cleared_since_last_good_check
        .iter()
        .map(|plan| plan.id)
        .collect();
    assert!(
        status.needs_a_person && to_review == cleared_with_the_error,
        "{to_review:?}"
    );
}
