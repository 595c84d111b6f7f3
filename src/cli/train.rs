//! `train`. It fetches the history and trains in this process, so it cannot stall a running node.

use anyhow::{Result, bail};
use clap::Args;

use super::output::{self, remark, say};
use super::{Author, Context, Exit, UsageError};
use crate::app::history::{FetchHistory, Fetched};
use crate::app::models::AddModel;
use crate::app::{Blob, control};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::{ActionLimit, Tolerance, device_key};
use crate::learn::model::{FrozenMachine, Goal, Kind, Level, Recipe};
use crate::learn::train::site_table::Shared;
use crate::learn::train::{self, History, Order};
use crate::system::platform;
use crate::system::settings::known_machines;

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
    machines: Vec<String>,
    /// Whose results to learn [default: the machine's qa_device, or the only one]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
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
    #[arg(long, default_value_t = Recipe::default().rounds as u16, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    rounds: u16,
    /// Whether the forest weights rows by 100.1 - GPR [default: the search decides]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), num_args = 0..=1, default_missing_value = "yes", hide_possible_values = true)]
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

pub fn sensitivity(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.5..=1.0).contains(share))
        .ok_or("give a share from 0.5 to 1, such as 0.95")
}

pub fn with_limit<T: std::str::FromStr<Err: ToString>>(
    text: &str,
) -> Result<(T, ActionLimit), String> {
    let (name, limit) = text.rsplit_once(':').ok_or("add the limit after a colon")?;
    let limit = limit
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|limit| (10.0..=100.0).contains(limit))
        .ok_or("the limit must be a percentage from 10 to 100")?;
    Ok((
        name.parse().map_err(|error: T::Err| error.to_string())?,
        ActionLimit(limit),
    ))
}

impl Train {
    pub fn run(self, context: &Context) -> Result<Exit> {
        self.choice
            .train(
                context,
                self.recipe.recipe(),
                self.recipe.sensitivity,
                None,
                &self.author,
            )
            .map(|()| Exit::Done)
    }
}

impl Choice {
    pub fn train(
        mut self,
        context: &Context,
        recipe: Recipe,
        named_sensitivity: Option<f64>,
        shared: Option<&Shared>,
        author: &Author,
    ) -> Result<()> {
        let settings = context.settings()?;
        if self.machines.is_empty() {
            let [only] = &settings.clinic.machines[..] else {
                bail!(UsageError(
                    "name the machine with --machine; it must be in the settings".into()
                ))
            };
            self.machines.push(only.name.clone());
        }
        known_machines(&self.machines, &settings.clinic).map_err(UsageError)?;
        let Fetched {
            history,
            clinic,
            purpose,
        } = control::call(
            &settings,
            FetchHistory {
                machines: self.machines.clone(),
            },
        )?;
        let mut order = self.order(recipe, &history, &clinic)?;
        let tightenings = if self.limits.is_empty() {
            train::limits::tighten(&history, &mut order, named_sensitivity)
        } else {
            Vec::new()
        };
        platform::lower_priority();
        let bar = output::progress("Training", train::ticks(&order.recipe));
        let trained = train::train(&history, &order, shared, &|| bar.inc(1));
        bar.finish_and_clear();
        let mut trained = trained?;
        trained
            .notes
            .splice(0..0, tightenings.iter().map(|tightening| tightening.note()));
        trained.notes.extend(
            history
                .left_out
                .iter()
                .map(|(reason, count)| format!("{count} measured plans are left out: {reason}.")),
        );
        if trained.model.card.simulated && purpose == Purpose::Clinic {
            trained.notes.push("It was trained on simulated plans, so it can be put in use only under the psqa.toml that `psqa simulate` wrote.".into());
        }
        let id = control::call(
            &settings,
            AddModel {
                file: Blob(trained.model.to_bytes()?),
                imported: false,
                by: author.name(),
            },
        )?;
        output::say_blocks(&crate::words::card(&trained.model.card))?;
        trained
            .notes
            .iter()
            .try_for_each(|note| say(format!("\nNote: {note}")))?;
        remark(format!(
            "\nNext: psqa models commission {} --by NAME",
            id.short()
        ));
        say(id)
    }

    fn order(&self, recipe: Recipe, history: &History, clinic: &Clinic) -> Result<Order> {
        let machines: Vec<_> = clinic
            .machines
            .iter()
            .filter(|machine| self.machines.iter().any(|name| machine.answers_to(name)))
            .collect();
        let devices = history.devices();
        let device = match (
            self.device.as_ref().or(machines
                .iter()
                .find_map(|machine| machine.qa_device.as_ref())),
            &devices[..],
        ) {
            (Some(named), _) => devices
                .iter()
                .find(|device| device_key(device) == device_key(named))
                .unwrap_or(named),
            (None, [only]) => only,
            (None, []) => bail!("too little data. {}", history.inventory()),
            (None, _) => {
                bail!(
                    "results of different QA devices are never pooled; choose one of {devices:?} with --device"
                )
            }
        };
        let goals = self.goals(
            &machines
                .iter()
                .map(|machine| machine.name.as_str())
                .collect::<Vec<_>>(),
            clinic,
        )?;
        let plans_at = |level| {
            train::splits::count_plans(
                &history
                    .rows(device, level, &goals, &[])
                    .iter()
                    .collect::<Vec<_>>(),
            )
        };
        let (of_plans, of_beams) = (plans_at(Level::Plan), plans_at(Level::Beam));
        let level = self.level.unwrap_or(if of_beams > of_plans {
            Level::Beam
        } else {
            Level::Plan
        });
        if self.level.is_none() && of_plans.min(of_beams) > 0 {
            remark(format!(
                "{of_plans} plans were measured whole and {of_beams} by beam. Learning from each {level}; --level chooses."
            ));
        }
        let machines = machines
            .iter()
            .map(|machine| FrozenMachine {
                name: machine.name.clone(),
                profile: machine.profile,
            })
            .collect();
        Ok(Order {
            recipe,
            level,
            device: device.clone(),
            machines,
            goals,
        })
    }

    fn goals(&self, machines: &[&str], clinic: &Clinic) -> Result<Vec<Goal>, UsageError> {
        let mut goals = Vec::new();
        for own in machines
            .iter()
            .take(1)
            .flat_map(|first| clinic.criteria_for(first))
        {
            let shared = machines.iter().all(|machine| {
                clinic.action_limit(machine, &own.criterion) == Some(own.action_limit)
            });
            let limit = self
                .limits
                .iter()
                .rfind(|(tolerance, _)| *tolerance == own.criterion.tolerance)
                .map_or(own.action_limit, |(_, limit)| *limit);
            if limit < own.action_limit {
                return Err(UsageError(format!(
                    "--limit for {} must not be below its action limit of {}",
                    own.criterion, own.action_limit.0
                )));
            } else if shared
                && (self.criteria.is_empty() || self.criteria.contains(&own.criterion.tolerance))
            {
                goals.push(Goal {
                    criterion: own.criterion,
                    action_limit: own.action_limit,
                    limit,
                });
            }
        }
        let mut named = self
            .criteria
            .iter()
            .chain(self.limits.iter().map(|(tolerance, _)| tolerance));
        match named.find(|named| goals.iter().all(|goal| goal.criterion.tolerance != **named)) {
            Some(unknown) => Err(UsageError(format!(
                "{unknown} is not among the criteria that the settings give all of these machines"
            ))),
            None if goals.is_empty() => Err(UsageError(
                "the settings give these machines no criterion in common, with one action limit"
                    .into(),
            )),
            None => Ok(goals),
        }
    }
}
