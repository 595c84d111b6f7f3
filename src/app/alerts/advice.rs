//! What to do next, as alerts say it. A command stands in brackets, which the console leaves out.

use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{MONTHLY_PLANS, VALIDATION_PLANS};
use crate::qa::clearance::terms::Breach;
use crate::qa::clearance::{Cause, Stage, Standing, WayBack};

/// How the model regains the right to clear plans on the standing's machine.
pub fn way_back(way: WayBack, model: ModelId, standing: &Standing) -> String {
    let id = model.short();
    let machine = &standing.machine;
    match way {
        WayBack::RestoreModel => "Import its file again, or restore a backup.".into(),
        WayBack::MendSettings => mend_settings(standing).into(),
        WayBack::SetClock => {
            "Set the clock. If it is right now and was wrong then, do that check again.".into()
        }
        WayBack::Commission => {
            format!("Commission the model (`psqa models commission {id} --by NAME`).")
        }
        WayBack::MendOrRetrain => format!(
            "If {machine} had a fault, mend it and record the repair (`psqa qa event`). Otherwise \
             train a model on more of its plans."
        ),
        WayBack::EndToEndTest => format!(
            "Enter the right result, then go live again (`psqa models activate {id} --by NAME`)."
        ),
        WayBack::Revalidate => format!(
            "{}Send and measure {VALIDATION_PLANS} new plans on {machine}, then revalidate \
             (`psqa models revalidate {id} --by NAME`).",
            start_shadow(model, standing)
        ),
        WayBack::MonthlyCheck => format!(
            "{}Measure {MONTHLY_PLANS} reference plans again and {MONTHLY_PLANS} new plans on \
             {machine}, then judge the monthly check (`psqa qa monthly --model {id}`).",
            start_shadow(model, standing)
        ),
    }
}

fn mend_settings(standing: &Standing) -> &'static str {
    let has = |breach: Breach| {
        let cause = Cause::Settings(breach);
        standing.holds.iter().any(|hold| hold.cause == cause)
    };
    if has(Breach::SampleTooSmall) {
        "Set the random sample, qa.sample_share, to 0.05 or more."
    } else if has(Breach::OtherQaDevice) {
        "Mend the machine's QA device in the settings, or put the model in shadow there."
    } else {
        "Restore the settings, or train again."
    }
}

/// A sentence and a space, or nothing if the model predicts on the machine already.
pub fn start_shadow(model: ModelId, standing: &Standing) -> String {
    let id = model.short();
    match standing.stage {
        Stage::Shadow | Stage::Live => String::new(),
        Stage::Trained => {
            format!("Put the model in shadow (`psqa models activate {id} --shadow --by NAME`). ")
        }
        Stage::Retired => format!(
            "Put the model in shadow there \
             (`psqa models activate {id} --shadow --machine {:?} --by NAME`). ",
            standing.machine.as_str()
        ),
    }
}

/// For the queue of a destination that has left the settings.
pub fn move_or_drop(destination: &str) -> String {
    let name = shell_word(destination);
    format!(
        "If it was renamed or replaced, move its queue (`psqa deliveries move {name} NEW`); \
         otherwise drop it (`psqa deliveries drop {name} --why TEXT`)"
    )
}

/// A destination's name as one word of a command that a person will paste into a shell.
pub fn shell_word(name: &str) -> String {
    if name
        .chars()
        .all(|c| c.is_alphanumeric() || "-_.".contains(c))
    {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}
