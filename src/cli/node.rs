//! `check` and `serve`.

use std::pin::pin;

use anyhow::Result;
use tokio::runtime::Runtime;
use tracing::info;

use super::context::Context;
use super::exit::{Exit, UsageError};
use super::inboxes;
use super::output::{remark, say, say_lines};
use crate::app::control;
use crate::app::outbox::{WasFolderUsed, rendering};
use crate::net::destinations::{Courier, make_folder};
use crate::net::query;
use crate::node::Node;
use crate::qa::clearance::terms::SMALLEST_SAMPLE_SHARE;
use crate::store::Installation;
use crate::system::platform;
use crate::system::settings::{Route, Settings};
use crate::words;

pub fn check(context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    make_new_folders(&settings)?;
    check_fonts(&settings)?;
    check_certificates(&settings)?;

    let has_store = Installation::read(&settings.data_dir)?.is_some();
    let state = if has_store {
        ""
    } else {
        " (made at first use)"
    };
    say(format!(
        "The settings in {} are valid.",
        settings.path.display()
    ))?;
    say(format!(
        "{} listens on {}; data directory {}{state}",
        settings.node.ae_title,
        settings.node.listen,
        settings.data_dir.display()
    ))?;
    say_what_is_lacking(&settings)?;
    let inboxes_work = inboxes::check(&settings)?;
    let exit = probe_peers(&settings)?;
    Ok(if inboxes_work { exit } else { Exit::SomeFailed })
}

/// Makes the folders of new destinations. A folder that has had reports and is gone is not made
/// again, so that its probe fails.
fn make_new_folders(settings: &Settings) -> Result<()> {
    for destination in &settings.destinations {
        let Route::Folder(folder) = &destination.route else {
            continue;
        };
        if folder.path.is_dir() {
            continue;
        }
        let has_store = Installation::read(&settings.data_dir)?.is_some();
        if has_store && control::call(settings, WasFolderUsed(folder.path.clone()))? {
            continue;
        }
        if let Err(error) = make_folder(&folder.path) {
            remark(format!("cannot make {}: {error}", folder.path.display()));
        }
    }
    Ok(())
}

fn check_fonts(settings: &Settings) -> Result<(), UsageError> {
    match rendering::fonts(settings) {
        Ok(_) => Ok(()),
        Err(problem) => Err(UsageError(words::op_error(&problem))),
    }
}

fn check_certificates(settings: &Settings) -> Result<(), UsageError> {
    if let Some(tls) = &settings.node_tls {
        tls.for_listening().map_err(UsageError)?;
    }
    if let Some(web) = &settings.web
        && let Some(tls) = &web.tls
    {
        tls.for_listening().map_err(UsageError)?;
    }
    Ok(())
}

/// Settings can be valid, and still keep the node from doing its job.
fn say_what_is_lacking(settings: &Settings) -> Result<()> {
    if settings.senders.is_empty() {
        say("There are no [[senders]], so everyone is refused.")?;
    }
    if settings.clinic.machines.is_empty() {
        say("There are no [[machines]], so no plan gets a prediction.")?;
    }
    if settings.destinations.is_empty() {
        say("There are no [[destinations]], so reports are only stored.")?;
    }
    if settings.clinic.sample_share < SMALLEST_SAMPLE_SHARE {
        let warning = "qa.sample_share is under 0.05, so no plan is cleared: a missed failure \
                       would stay unseen.";
        say(warning)?;
    }
    Ok(())
}

fn probe_peers(settings: &Settings) -> Result<Exit> {
    let runtime = Runtime::new()?;
    let mut all_work = true;
    for destination in &settings.destinations {
        let probe = runtime.block_on(Courier::new(&settings.node.ae_title, destination).probe());
        let (lines, works) = words::probe(&destination.name, probe);
        say_lines(&lines)?;
        all_work &= works;
    }
    for archive in &settings.archives {
        let probe = runtime.block_on(query::probe(&settings.node.ae_title, archive));
        say(words::fetch::probe(
            archive,
            &settings.node.ae_title,
            &probe,
        ))?;
        all_work &= probe.is_ok();
    }
    Ok(Exit::failed_if(!all_work))
}

pub fn serve(context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    check_fonts(&settings)?;

    let runtime = Runtime::new()?;
    let outcome = runtime.block_on(async {
        let mut signal = pin!(platform::stop_signal()?);
        // Like all else, a start can be cut off at any moment.
        let node = tokio::select! {
            started = Node::start(settings) => started?,
            () = &mut signal => {
                info!("stopped before the start was complete");
                return Ok(Exit::Done);
            }
        };
        if let Some(link) = &node.first_admin_link {
            // The node must run even if nobody reads its output.
            let _ = say(format!(
                "The console has no admin yet. This link makes one, and works once: {link}"
            ));
        }
        node.run(signal).await?;
        Ok(Exit::Done)
    });
    // The node has waited for its tasks; one that is stuck must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
