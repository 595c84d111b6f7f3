//! `train`, and the options that it shares with `sites train` and `evaluate`. The training runs in
//! this process, so it cannot stall a running node.

use std::str::FromStr;

use anyhow::{Result, anyhow};
use clap::Args;

use super::context::{Author, Context};
use super::exit::{Exit, UsageError};
use super::output::{remark, say, say_blocks};
use super::progress::{Afterwards, JobBar};
use crate::app::control::Client;
use crate::app::jobs::{self, ChoiceError, Remark, TrainedModel, TrainingChoice, TrainingError};
use crate::domain::gamma::{ActionLimit, Tolerance};
use crate::domain::names::{DeviceName, MachineName};
use crate::learn::model::{Kind, Level, Recipe};
use crate::learn::train::TrainError;
use crate::learn::train::site_table::Shared;
use crate::system::platform;
use crate::words;

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    author: Author,
}

// Which of the local measurements to learn.
#[derive(Args)]
pub struct Choice {
    /// The machine; repeat it for matched linacs [default: the only one]
    #[arg(long = "machine", num_args = 1.., value_name = "NAME")]
    machines: Vec<MachineName>,
    /// Whose results to learn [default: the machine's qa_device, or the only one]
    #[arg(long, value_name = "NAME")]
    device: Option<DeviceName>,
    /// Learn from measurements of whole plans or of single beams [default: whichever more plans have]
    #[arg(long, value_enum)]
    level: Option<Level>,
    /// Only this criterion; may be repeated [default: all in the settings]
    #[arg(long = "criterion")]
    criteria: Vec<Tolerance>,
    /// Count failures by a stricter limit than the action limit, as in 3%/2mm:95 [default: only if too few plans fail]
    #[arg(long = "limit", value_name = "CRITERION:N", value_parser = with_limit::<Tolerance>)]
    limits: Vec<(Tolerance, ActionLimit)>,
}

#[derive(Args)]
pub struct RecipeArgs {
    #[arg(
        long = "model",
        value_enum,
        default_value = "auto",
        value_name = "KIND"
    )]
    kind: Kind,
    /// The share of failing plans to catch [default: 0.95]
    #[arg(long, value_parser = sensitivity)]
    sensitivity: Option<f64>,
    #[arg(long, default_value_t = Recipe::default().seed)]
    seed: u64,
    /// Rounds of the forest's random search
    #[arg(
        long,
        default_value_t = Recipe::default().rounds as u16,
        value_parser = clap::value_parser!(u16).range(1..=10_000)
    )]
    rounds: u16,
    /// Whether the forest weights rows by 100.1 - GPR [default: the search decides]
    #[arg(
        long,
        value_name = "yes|no",
        value_parser = clap::builder::BoolishValueParser::new(),
        num_args = 0..=1,
        default_missing_value = "yes",
        hide_possible_values = true
    )]
    weights: Option<bool>,
}

impl RecipeArgs {
    pub fn recipe(&self) -> Recipe {
        Recipe {
            kind: self.kind,
            seed: self.seed,
            sensitivity: self.sensitivity.unwrap_or(Recipe::default().sensitivity),
            rounds: self.rounds.into(),
            forest_weights: self.weights,
        }
    }
}

impl Choice {
    /// A sensitivity that the user named replaces the recipe's, and training leaves it as it is.
    pub fn with_recipe(self, mut recipe: Recipe, named_sensitivity: Option<f64>) -> TrainingChoice {
        if let Some(sensitivity) = named_sensitivity {
            recipe.sensitivity = sensitivity;
        }
        TrainingChoice {
            machines: self.machines,
            device: self.device,
            level: self.level,
            criteria: self.criteria,
            limits: self.limits,
            recipe,
            has_named_sensitivity: named_sensitivity.is_some(),
        }
    }
}

/// Parses the value of `--sensitivity`.
pub fn sensitivity(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(share) if (0.5..=1.0).contains(&share) => Ok(share),
        _ => Err("give a share from 0.5 to 1, such as 0.95"),
    }
}

/// Parses a criterion or a column with a limit after it, as in `3%/2mm:95`.
pub fn with_limit<T: FromStr<Err: ToString>>(text: &str) -> Result<(T, ActionLimit), String> {
    let (name, limit) = text.rsplit_once(':').ok_or("add the limit after a colon")?;
    let limit = match limit.trim_end_matches('%').parse() {
        Ok(percent) if (10.0..=100.0).contains(&percent) => ActionLimit(percent),
        _ => return Err("the limit must be a percentage from 10 to 100".into()),
    };
    let name = name.parse::<T>().map_err(|error| error.to_string())?;
    Ok((name, limit))
}

impl Train {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let choice = self
            .choice
            .with_recipe(self.recipe.recipe(), self.recipe.sensitivity);
        train_and_print(context, &choice, None, &self.author)
    }
}

/// `shared` holds other clinics' measurements to start from.
pub fn train_and_print(
    context: &Context,
    choice: &TrainingChoice,
    shared: Option<&Shared>,
    author: &Author,
) -> Result<Exit> {
    let settings = context.settings()?;
    platform::lower_priority();
    let trained = jobs::train(
        Client::Command(&settings),
        &settings.clinic,
        choice,
        shared,
        &author.name(),
        &JobBar::new("Training", Afterwards::Vanishes),
    )
    .map_err(training_error)?;
    print(&trained)?;
    Ok(Exit::Done)
}

/// The id comes last, where a script finds it.
fn print(trained: &TrainedModel) -> Result<()> {
    let mut notes = Vec::new();
    for about_training in &trained.remarks {
        match about_training {
            Remark::LevelChosen { .. } => remark(sentence(about_training)),
            _ => notes.push(sentence(about_training)),
        }
    }

    say_blocks(&words::card(&trained.card))?;
    for note in notes {
        say(format!("\nNote: {note}"))?;
    }
    let targets = &trained.card.targets;
    if targets
        .iter()
        .all(|target| target.calibration.threshold.is_none())
    {
        remark(
            "\nA stricter limit is named as in --limit 3%/2mm:95, and a matched \
             linac with another --machine.",
        );
    }
    remark(format!(
        "\nNext: psqa models commission {} --by NAME",
        trained.id.short()
    ));
    say(trained.id)
}

/// With the option or the command that a remark calls for.
fn sentence(about_training: &Remark) -> String {
    let remark = words::jobs::remark(about_training);
    let unended = remark.trim_end_matches('.');
    match about_training {
        Remark::LevelChosen { .. } => format!("{unended}; --level chooses."),
        Remark::StricterLimit(_) => format!("{unended}; --limit chooses another."),
        Remark::Simulated => "It was trained on simulated plans, so it can be put in use only \
                              under the psqa.toml that `psqa simulate` wrote."
            .into(),
        Remark::OfTraining(_) | Remark::LeftOut { .. } => remark,
    }
}

pub fn left_out(plans: usize, reason: &str) -> String {
    let reason = reason.into();
    words::jobs::remark(&Remark::LeftOut { plans, reason })
}

/// Adds the option that mends the error, and marks a wrong choice as wrong usage.
pub fn training_error(error: TrainingError) -> anyhow::Error {
    match error {
        TrainingError::Choice(error) => UsageError(wrong_choice(&error)).into(),
        TrainingError::SeveralDevices(_) => anyhow!("{error} with --device"),
        TrainingError::Control(error) => error.into(),
        TrainingError::NoResults(_) | TrainingError::Training(TrainError::TooLittleData(_)) => {
            anyhow!("{error}\nAdd history with `psqa plans import` and `psqa measurements import`.")
        }
        TrainingError::Training(_) => error.into(),
    }
}

fn wrong_choice(error: &ChoiceError) -> String {
    match error {
        ChoiceError::NoMachine => {
            "name the machine with --machine; it must be in the settings".into()
        }
        ChoiceError::LimitTooLow {
            criterion,
            action_limit,
        } => format!(
            "--limit for {criterion} must not be below its action limit of {}",
            action_limit.0
        ),
        ChoiceError::UnknownMachine(_)
        | ChoiceError::UnknownCriterion(_)
        | ChoiceError::NoCommonCriterion => error.to_string(),
    }
}
