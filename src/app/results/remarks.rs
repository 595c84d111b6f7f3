//! What a person should know at once of the results that they have entered.

use std::collections::BTreeMap;

use crate::app::base::{News, Result};
use crate::app::facts::Outlook;
use crate::domain::clinic::Clinic;
use crate::learn::model::Level;
use crate::store::Records;
use crate::store::format::{MeasurementRecord, ModelRecord, PLANS};

/// How many of the results fail, and how many pass under a tolerance limit.
pub fn against_limits(
    records: &Records,
    clinic: &Clinic,
    results: &[MeasurementRecord],
) -> Result<Vec<News>> {
    let mut failing = 0;
    let mut outside_tolerance = 0;
    for result in results {
        let measurement = &result.measurement;
        let plan = records.get(PLANS, measurement.plan)?;
        let machine = plan.and_then(|plan| plan.machine).unwrap_or_default();
        let tolerance =
            clinic.tolerance_limit(clinic.machine_name(&machine), &measurement.criterion);
        if result.attempt().fails_action_limit() {
            failing += 1;
        } else if tolerance.is_some_and(|limit| limit.is_missed_by(measurement.gpr)) {
            outside_tolerance += 1;
        }
    }

    let of = results.len();
    let mut news = Vec::new();
    if failing > 0 {
        news.push(News::UnderActionLimit { count: failing, of });
    }
    if outside_tolerance > 0 {
        news.push(News::UnderToleranceLimit {
            count: outside_tolerance,
            of,
        });
    }
    Ok(news)
}

/// One warning for each device and level that no model in use takes. A mistyped device name would
/// otherwise leave a model unwatched in silence.
pub fn testing_no_model(outlook: &Outlook, results: &[MeasurementRecord]) -> Vec<News> {
    let in_use = outlook
        .models
        .iter()
        .filter(|model| model.summary.is_predicting());
    let in_use: Vec<&ModelRecord> = in_use.map(|model| &model.record).collect();
    if in_use.is_empty() {
        return Vec::new();
    }
    let taken: Vec<_> = in_use
        .iter()
        .map(|model| (model.level, model.scope.device.clone()))
        .collect();

    let mut warnings = BTreeMap::new();
    for result in results {
        let device = &result.measurement.device;
        let level = Level::of(result.measurement.subject);
        if !in_use
            .iter()
            .any(|model| model.level == level && model.scope.has_device(device))
        {
            let warning = News::TestsNoModel {
                level,
                device: device.clone(),
                taken: taken.clone(),
            };
            warnings
                .entry((device.clone(), level.to_string()))
                .or_insert(warning);
        }
    }
    warnings.into_values().collect()
}
