//! A clinic's facts, kept in memory in place of a store. The product's own `qa` judges them.

use chrono::TimeDelta;
use psqa::domain::clinic::{Clinic, Purpose};
use psqa::domain::gamma::{Criterion, Measurement, Subject};
use psqa::domain::names::MachineName;
use psqa::domain::time::{Moment, Place, Stamp};
use psqa::learn::model::{ModelCard, ModelId};
use psqa::qa::clearance::checks::{self, Outcome, Request};
use psqa::qa::clearance::{
    Act, Attempt, CheckKind, Circumstances, Decision, Dossier, Followed, Frozen, Limits, Signature,
    Standing, Summary,
};

#[derive(Clone)]
pub struct Facts<'a> {
    pub model: ModelId,
    pub card: &'a ModelCard,
    pub clinic: &'a Clinic,
    pub now: Moment,
    pub place: Place,
    pub decisions: Vec<Decision>,
    /// Each prediction, with the results of its plan.
    pub plans: Vec<(Frozen, Vec<Attempt>)>,
}

impl Facts<'_> {
    /// The next place in the order of facts, a second later.
    pub fn stamp(&mut self) -> Stamp {
        self.place.0 += 1;
        self.now += TimeDelta::seconds(1);
        Stamp {
            place: self.place,
            at: self.now,
        }
    }

    pub fn decide(&mut self, act: Act) {
        let Stamp { place, at } = self.stamp();
        let signature = Signature {
            by: "Physicist".into(),
            at,
            why: String::new(),
        };
        self.decisions.push(Decision {
            place,
            signature,
            model: Some(self.model),
            act,
        });
    }

    /// Enters the three rates of one measurement together.
    pub fn measure(&mut self, plan: usize, rates: &[f64]) {
        let at = self.stamp().at;
        for ((criterion, _), &gpr) in Criterion::defaults().into_iter().zip(rates) {
            let measurement = Measurement {
                plan: self.plans[plan].0.plan,
                subject: Subject::Plan,
                device: self.card.scope.device.clone(),
                criterion,
                date: at.naive_local(),
                gpr,
            };
            let entered = Stamp { at, ..self.stamp() };
            let limits = Limits::default();
            let attempt = Attempt {
                id: measurement.id(),
                measurement,
                entered,
                limits,
                void: None,
                restored: None,
                is_unexcused: false,
            };
            self.plans[plan].1.push(attempt);
        }
    }

    fn with_standing<T>(
        &self,
        machine: &MachineName,
        look: impl FnOnce(&Dossier, Standing) -> T,
    ) -> T {
        let on_machine = self
            .plans
            .iter()
            .filter(|(frozen, _)| frozen.name_in_plan == *machine);
        let plans = on_machine
            .map(|(frozen, attempts)| Followed::new(self.card, frozen.clone(), attempts.clone()));
        let dossiers = Dossier::all(self.model, self.card, &self.decisions, plans.collect());
        let summary = Summary::of(self.model, self.card, &self.decisions, &dossiers);
        let circumstances = Circumstances {
            clinic: self.clinic,
            purpose: Purpose::Practice,
            monthly_grace_days: 14,
            now: self.now,
        };
        let dossier = dossiers
            .iter()
            .find(|dossier| dossier.name == *machine)
            .expect("it is on the card");
        look(dossier, summary.standing(machine, circumstances))
    }

    pub fn standing(&self, machine: &MachineName) -> Standing {
        self.with_standing(machine, |_, standing| standing)
    }

    /// Runs a check and records it. The physicist always gives a reason, so a single miss or a
    /// deviation never stops it.
    pub fn check(&mut self, kind: CheckKind, machine: &MachineName) -> Outcome {
        let request = Request {
            kind,
            now: self.now,
            has_reason: true,
            waiting_failures: Vec::new(),
        };
        let findings = self.with_standing(machine, |dossier, standing| {
            checks::judge(dossier, &standing, &request)
        });
        if let Some(check) = findings.to_check(None) {
            self.decide(Act::Checked(check));
        }
        findings.outcome()
    }
}
