//! `init`, `check` and `serve`.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, Result};
use tokio::runtime::Runtime;

use super::output::{say, say_lines};
use super::{Context, Exit, UsageError};
use crate::app::rendering;
use crate::net::destinations::Courier;
use crate::node::Node;
use crate::qa::clearance::terms::SMALLEST_SAMPLE_SHARE;
use crate::store::Installation;
use crate::system::platform;
use crate::system::settings::ANNOTATED;
use crate::words;

pub fn init(folder: &Path) -> Result<Exit> {
    let path = folder.join("psqa.toml");
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::File::create_new(&path)?.write_all(ANNOTATED.as_bytes()));
    written.with_context(|| {
        format!(
            "cannot write {} (an existing file is never replaced)",
            path.display()
        )
    })?;
    say(format!(
        "Wrote {0}. Add your senders, machines and destinations, then run: psqa check --config {0}",
        path.display()
    ))?;
    Ok(Exit::Done)
}

pub fn check(context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    rendering::fonts(&settings).map_err(|problem| UsageError(problem.to_string()))?;
    for tls in settings
        .node_tls
        .iter()
        .chain(settings.web.iter().flat_map(|web| &web.tls))
    {
        tls.for_listening().map_err(UsageError)?;
    }
    let state = if Installation::read(&settings.data_dir)?.is_some() {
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
    for (is_empty, consequence) in [
        (
            settings.senders.is_empty(),
            "There are no [[senders]], so everyone is refused.",
        ),
        (
            settings.clinic.machines.is_empty(),
            "There are no [[machines]], so no plan gets a prediction.",
        ),
        (
            settings.destinations.is_empty(),
            "There are no [[destinations]], so reports are only stored.",
        ),
        (
            settings.clinic.sample_share < SMALLEST_SAMPLE_SHARE,
            "qa.sample_share is under 0.05, so no plan is cleared: a missed failure would stay unseen.",
        ),
    ] {
        is_empty.then(|| say(consequence)).transpose()?;
    }
    let runtime = Runtime::new()?;
    let mut failed = false;
    for destination in &settings.destinations {
        let (lines, works) = words::probe(
            &destination.name,
            runtime.block_on(Courier::new(&settings.node.ae_title, destination).probe()),
        );
        say_lines(&lines)?;
        failed |= !works;
    }
    Ok(Exit::failed_if(failed))
}

pub fn serve(context: &Context) -> Result<Exit> {
    platform::use_one_heap();
    let settings = context.settings()?;
    rendering::fonts(&settings).map_err(|problem| UsageError(problem.to_string()))?;
    let runtime = Runtime::new()?;
    let outcome = runtime.block_on(async {
        let signal = platform::stop_signal()?;
        Node::start(settings).await?.run(signal).await?;
        Ok(Exit::Done)
    });
    // The node has waited for its tasks; one that is stuck must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
