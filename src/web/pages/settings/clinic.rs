//! A physicist's pages: what verdicts and checks depend on.

use super::field::Input::{AnyOf, Machines, Number, OneOf, Share, Text, WholeNumber, Words};
use super::field::{Choices, Field, NORMALISATIONS, optional, rare, required};
use super::page::{Kind, Page, Paths, paths};
use crate::system::settings::editing::Section;
use crate::web::parts::Tone;

pub const PROFILES: Choices = &[
    ("truebeam", "TrueBeam or Edge"),
    ("halcyon", "Halcyon or Ethos"),
    ("clinac", "Clinac or Trilogy"),
    ("agility", "Elekta Agility"),
    ("generic", "Another type"),
];

pub static MACHINES: Page = Page {
    section: Section::Machines,
    paths: paths!("machines"),
    title: "Machines",
    nouns: ["machine", "machines"],
    purpose: "Only plans for these machines get a prediction. A model fits a machine only while \
              its name and limits stay as they were in training.",
    if_none: (
        Tone::Attention,
        "No machine is set, so no plan gets a prediction",
    ),
    kinds: &[Kind {
        name: "",
        noun: "a machine",
        fields: &[
            required("name", "Name", Text).hint("The Treatment Machine Name in its plans."),
            required("profile", "Type", OneOf(PROFILES)).hint("It gives the nominal speed limits."),
            optional("aliases", "Other names", Words).hint("With commas between them."),
            optional("qa_device", "QA device", Text)
                .hint("Whose result to predict, if it has models for several."),
            rare("gantry_speed_deg_per_s", "Gantry speed", Number("°/s"))
                .hint("Leave this and the rest empty to take the type's limits."),
            rare("leaf_speed_mm_per_s", "Leaf speed", Number("mm/s")),
            rare("dose_rate_mu_per_min", "Dose rate", Number("MU/min")),
            rare(
                "fff_dose_rate_mu_per_min",
                "FFF dose rate",
                Number("MU/min"),
            ),
        ],
    }],
};

const ON_MACHINES: Field =
    optional("machines", "Only on these machines", Machines).hint("With none ticked, on all.");

pub static CRITERIA: Page = Page {
    section: Section::Criteria,
    paths: paths!("criteria"),
    title: "Criteria",
    nouns: ["criterion", "criteria"],
    purpose: "The gamma criteria by which results are judged. A model clears plans only under the \
              action limits that it was trained for.",
    if_none: (Tone::Neutral, "The usual criteria apply"),
    kinds: &[Kind {
        name: "",
        noun: "a criterion",
        fields: &[
            required("name", "Criterion", Text).hint("Such as 3%/2mm."),
            required("action_limit", "Action limit", Number("%")).hint("A rate under it fails."),
            optional("tolerance_limit", "Tolerance limit", Number("%"))
                .hint("A rate under it passes, but is pointed out.")
                .usually("half way to 100%"),
            optional("normalisation", "Normalisation", OneOf(NORMALISATIONS)).usually("global"),
            optional("dose_threshold", "Dose threshold", Number("%")).usually("10%"),
            ON_MACHINES,
        ],
    }],
};

const TECHNIQUES: Choices = &[
    ("vmat", "VMAT"),
    ("conformal_arc", "Conformal arc"),
    ("sliding_window", "Sliding window"),
    ("step_and_shoot", "Step and shoot"),
    ("static", "Static"),
];
const LABEL_HINT: &str = "Any of these, with commas between them. Letter case does not count.";

pub static RULES: Page = Page {
    section: Section::Rules,
    paths: paths!("rules"),
    title: "Rules",
    nouns: ["rule", "rules"],
    purpose: "Plans to measure whatever the prediction. A rule applies only when all of its \
              conditions hold, so give each reason a rule of its own.",
    if_none: (Tone::Neutral, "No plan is measured by rule"),
    kinds: &[Kind {
        name: "",
        noun: "a rule",
        fields: &[
            required("name", "Name", Text).hint("Reports give it as the reason to measure."),
            optional("label_contains", "Plan label contains", Words).hint(LABEL_HINT),
            optional(
                "min_dose_per_fraction_gy",
                "Dose per fraction from",
                Number("Gy"),
            ),
            optional("techniques", "Only these techniques", AnyOf(TECHNIQUES))
                .hint("With none ticked, all."),
            ON_MACHINES,
        ],
    }],
};

pub static CHECKS: Page = Page {
    section: Section::Qa,
    paths: paths!("checks"),
    title: "Checks",
    nouns: ["checks on live models", "checks on live models"],
    purpose: "How a live model is kept under watch.",
    if_none: (Tone::Neutral, "The usual values apply"),
    kinds: &[Kind {
        name: "",
        noun: "the checks",
        fields: &[
            optional("sample_share", "Random sample", Share)
                .hint(
                    "Low-risk plans that are measured all the same. Under 5%, no plan is cleared.",
                )
                .usually("10%"),
            optional(
                "monthly_grace_days",
                "Grace for the monthly check",
                WholeNumber("days"),
            )
            .hint("After that, the model is suspended on the machine.")
            .usually("14 days"),
        ],
    }],
};

pub static TREATMENT_SITES: Page = Page {
    section: Section::TreatmentSites,
    paths: paths!("sites"),
    title: "Treatment sites",
    nouns: ["treatment site", "treatment sites"],
    purpose: "A plan is ranked among those of its site. The first that fits its label names the \
              site; if none does, the plan's own word is taken.",
    if_none: (Tone::Neutral, "Sites are taken from the plans alone"),
    kinds: &[Kind {
        name: "",
        noun: "a treatment site",
        fields: &[
            required("name", "Name", Text).hint("Such as Prostate."),
            required("label_contains", "Plan label contains", Words).hint(LABEL_HINT),
        ],
    }],
};

pub static LOGS: Page = Page {
    section: Section::Logs,
    paths: paths!("logs"),
    title: "Log tolerances",
    nouns: ["tolerances for logs", "tolerances for logs"],
    purpose: "How far a delivery may deviate, by the machine's trajectory log.",
    if_none: (Tone::Neutral, "The usual values apply"),
    kinds: &[Kind {
        name: "",
        noun: "the tolerances",
        fields: &[
            optional("leaf_mm", "Any leaf", Number("mm")).usually("1 mm"),
            optional("jaw_mm", "Any jaw", Number("mm")).usually("2 mm"),
            optional("gantry_deg", "Gantry", Number("°")).usually("1°"),
            optional("collimator_deg", "Collimator", Number("°")).usually("1°"),
            optional("mu_percent", "MU", Number("%")).usually("1%"),
            optional("gamma_criterion", "Criterion for the fluence", Text).usually("2%/2mm"),
            optional("gamma_percent", "Its lowest passing rate", Number("%")).usually("95%"),
        ],
    }],
};
