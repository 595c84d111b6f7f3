//! A plan that one live model clears. Each case changes one thing about it.
//!
//! The model predicts 99% for any plan, against a threshold of 93.75% and an action limit of 90%.
//! Its lower bound lies 1 further out in roots of 100 - GPR, so at 96%. Its one feature is the MU,
//! and it knows 50 to 250 MU.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{from_value, json};

use crate::domain::clinic::{Clinic, ClinicCriterion, Purpose, Rule};
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion, Subject, Threshold};
use crate::domain::plan::{
    Beam, Declined, FractionGroup, Identity, Machine, Plan, PlanId, PlanSetup, PlanningSystem,
    ProfileName, Reading, examples,
};
use crate::domain::stats::{Results, Trial};
use crate::learn::model::{
    Baseline, Calibration, Feature, FrozenMachine, Goal, Level, Model, ModelCard, ModelId, Period,
    Predictor, Recipe, Scope, Spread, Target, to_root,
};
use crate::qa::clearance::results::{BadResult, Fault};
use crate::qa::verdict::{Assessment, Basis, ModelInUse, Models, Role, assess};

/// One case's change to the scene.
pub type Change = fn(&mut Scene);

pub struct Scene {
    pub identity: Identity,
    pub plan: Plan,
    /// If set, it takes the plan's place.
    pub declined: Option<Declined>,
    pub basis: Basis,
    pub models: Models,
}

impl Scene {
    pub fn with(change: Change) -> Self {
        let mut scene = Self {
            identity: Identity {
                patient_id: "1234".into(),
                plan_label: "Prostate".into(),
                ..Identity::default()
            },
            plan: plan(),
            declined: None,
            basis: Basis::new(Purpose::Clinic, clinic(), Vec::new()),
            models: Models::new(),
        };
        scene.add_model(live());
        change(&mut scene);
        scene
    }

    pub fn reading(&self) -> Reading {
        Reading {
            id: PlanId(Digest::of(b"plan")),
            identity: self.identity.clone(),
            plan: match &self.declined {
                Some(declined) => Err(declined.clone()),
                None => Ok(self.plan.clone()),
            },
        }
    }

    pub fn assess(&self) -> Assessment {
        let now = "2025-03-03T09:00:00+00:00".parse().unwrap();
        assess(&self.reading(), self.basis.clone(), &self.models, now)
    }

    /// The other methods then change this model.
    pub fn add_model(&mut self, role: Role) -> &mut Self {
        let id = ModelId(Digest::of(&self.models.len().to_le_bytes()));
        self.models.insert(id, Arc::new(model()));
        self.basis.models.push(ModelInUse {
            model: id,
            role,
            holds: Vec::new(),
            added_systems: BTreeSet::new(),
            setup_traits: Some(plan().setup_traits()),
        });
        self
    }

    pub fn in_use(&mut self) -> &mut ModelInUse {
        self.basis.models.last_mut().unwrap()
    }

    fn model(&mut self) -> &mut Model {
        let id = self.in_use().model;
        Arc::make_mut(self.models.get_mut(&id).unwrap())
    }

    pub fn card(&mut self) -> &mut ModelCard {
        &mut self.model().card
    }

    pub fn target(&mut self) -> &mut Target {
        &mut self.card().targets[0]
    }

    pub fn predict(&mut self, gpr: f64) {
        self.model().predictor = always_predicting(gpr);
    }

    pub fn lose_model_file(&mut self) {
        let id = self.in_use().model;
        self.models.remove(&id);
    }

    pub fn machine(&mut self) -> &mut Machine {
        &mut self.basis.clinic.machines[0]
    }

    pub fn beam(&mut self) -> &mut Beam {
        &mut self.plan.groups[0].beams[0]
    }

    /// Adds a copy of the first beam, and lets the model know plans with two beams.
    pub fn add_beam(&mut self, machine_name: &str) {
        let beam = Beam {
            number: 2,
            machine_name: machine_name.into(),
            ..examples::rectangle()
        };
        self.plan.groups[0].beams.push(beam);
        self.in_use().setup_traits = Some(self.plan.setup_traits());
    }

    pub fn always_measure(&mut self, label: &str) {
        self.basis.clinic.always_measure.push(Rule {
            name: "By label".into(),
            machines: Vec::new(),
            techniques: Vec::new(),
            min_dose_per_fraction_gy: None,
            label_contains: vec![label.into()],
        });
    }

    pub fn add_result(&mut self, fault: Fault) -> &mut Self {
        self.basis.bad_results.push(bad_result(fault));
        self
    }

    pub fn add_related_result(&mut self, fault: Fault) {
        self.basis.related_bad_results.push(bad_result(fault));
    }
}

pub fn live() -> Role {
    Role::Live {
        deciding: vec![criterion()],
    }
}

pub fn eclipse(version: u32) -> PlanningSystem {
    PlanningSystem {
        name: "Eclipse".into(),
        major_version: Some(version),
    }
}

fn criterion() -> Criterion {
    Criterion::defaults()[1].0
}

fn bad_result(fault: Fault) -> BadResult {
    BadResult {
        fault,
        subject: Subject::Plan,
        criterion: criterion(),
        gpr: 85.0,
    }
}

/// One static field of 100 MU, on the machine "Linac".
fn plan() -> Plan {
    Plan {
        planning_system: eclipse(16),
        groups: vec![FractionGroup {
            number: 1,
            dose_per_fraction_gy: Some(2.0),
            beams: vec![examples::rectangle()],
        }],
        omitted: Vec::new(),
        setup: PlanSetup::default(),
    }
}

fn clinic() -> Clinic {
    Clinic {
        machines: vec![Machine {
            name: "Linac".into(),
            aliases: vec!["Twin".into()],
            profile: ProfileName::TrueBeam.limits(),
            qa_device: None,
        }],
        criteria: vec![ClinicCriterion {
            criterion: criterion(),
            action_limit: ActionLimit(90.0),
            tolerance_limit: None,
            machines: Vec::new(),
        }],
        always_measure: Vec::new(),
        sample_share: 0.1,
    }
}

fn always_predicting(gpr: f64) -> Predictor {
    from_value(json!([{ "median": [to_root(gpr)] }])).unwrap()
}

fn model() -> Model {
    let familiarity = json!({
        "ranges": [[50.0, 250.0]],
        "reconstruction": {
            "scaler": [{ "centre": 150.0, "spread": 50.0 }],
            "components": [[1.0]],
        },
        "largest_error": 1.0,
    });
    Model {
        card: card(),
        familiarity: from_value(familiarity).unwrap(),
        predictor: always_predicting(99.0),
        other_sites: None,
    }
}

fn card() -> ModelCard {
    let spread = Spread { mean: 0.0, sd: 1.0 };
    let period = Period {
        first_day: None,
        last_day: None,
        plans: BTreeSet::new(),
    };
    ModelCard {
        recipe: Recipe::default(),
        designs: Vec::new(),
        level: Level::Plan,
        simulated: false,
        scope: Scope {
            machines: vec![FrozenMachine {
                name: "Linac".into(),
                profile: ProfileName::TrueBeam.limits(),
            }],
            device: "ArcCHECK".into(),
            beam_kinds: [examples::rectangle().kind()].into(),
            planning_systems: [eclipse(16)].into(),
            setup_traits: None,
        },
        targets: vec![target()],
        features: vec![Feature {
            id: "mu".into(),
            revision: 1,
            quantiles: [150.0; 21],
            partial_dependence: Vec::new(),
        }],
        baseline: Baseline {
            flagged: spread,
            cleared: spread,
            unfamiliar_share: 0.0,
        },
        training: period.clone(),
        test: period,
    }
}

fn target() -> Target {
    let trial = Trial {
        plan: 0,
        measured: 99.0,
        predicted: 99.0,
        lower: 96.0,
        median: 99.0,
        risk: None,
        flagged: false,
        weight: 1.0,
    };
    Target {
        goal: Goal {
            criterion: criterion(),
            action_limit: ActionLimit(90.0),
            limit: ActionLimit(90.0),
        },
        calibration: Calibration {
            threshold: Some(Threshold(93.75)),
            failing_plans: 40,
            attained_sensitivity: None,
            lower_margin: 1.0,
        },
        median: 99.0,
        cross_validation: Results::of(&[trial], 90.0).unwrap(),
        test: None,
    }
}
