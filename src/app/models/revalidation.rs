//! Revalidation lifts a suspension, starts a new year, or adds a planning system's new version.

use serde::{Deserialize, Serialize};

use super::checking::{self, Checked, Judged, check_model_can_predict};
use crate::app::base::{App, News, Op, Result, find_model, sign};
use crate::app::consequences::{catch_up, review_models};
use crate::app::facts::{ModelFacts, Outlook};
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::qa::clearance::CheckKind;
use crate::qa::clearance::checks::Outcome;
use crate::qa::routine::need_of_revalidation;

#[derive(Default, Serialize, Deserialize)]
pub struct Revalidate {
    pub id: String,
    /// If none is named: those that need it most.
    pub machines: Vec<MachineName>,
    pub by: String,
    pub why: String,
}

impl Op for Revalidate {
    /// It has passed if a machine passed, and none failed.
    type Reply = Checked;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        catch_up(app, now)?;

        let mut change = app.store.change();
        let record = find_model(&app.store, &self.id)?;
        let outlook = Outlook::of(app)?;
        let mut facts = ModelFacts::load(app, record.id)?;
        check_model_can_predict(&facts.model.card, &outlook)?;
        let summary = outlook.summary_of(&record)?;
        let dossiers = facts.take_dossiers();
        let request = checking::request(&app.store, &outlook, CheckKind::Revalidation, &signature)?;

        let mut judged = Vec::new();
        for dossier in checking::choose(&dossiers, &self.machines, outlook.clinic())? {
            let standing = outlook.standing(summary, &dossier.name, now);
            judged.push(Judged::of(dossier, standing, &request));
        }
        if self.machines.is_empty() {
            let need = |machine: &Judged| need_of_revalidation(&machine.standing);
            let greatest = judged.iter().map(need).max();
            judged.retain(|machine| Some(need(machine)) == greatest);
        }

        let mut checked = Checked::default();
        checking::record_checks(&mut change, &record, &judged, &signature, &mut checked)?;
        let has_failed = judged
            .iter()
            .any(|machine| machine.findings.outcome() == Outcome::Failed);
        checked.passed = judged.iter().any(Judged::has_passed) && !has_failed;
        app.commit(change)?;
        checked.news.extend(review_models(app, now)?);

        let outlook = Outlook::of(app)?;
        let summary = outlook.summary_of(&record)?;
        for machine in judged.iter().filter(|machine| machine.has_passed()) {
            let standing = Box::new(outlook.standing(summary, &machine.dossier.name, now));
            checked.news.push(News::Revalidated {
                model: record.id,
                standing,
            });
        }
        Ok(checked)
    }
}
