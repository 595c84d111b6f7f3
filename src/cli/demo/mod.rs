//! `demo`: the whole job on a simulated clinic, over real DICOM on loopback.
//!
//! `preparation` makes a model live. Then a node and a stand-in `pacs` are started, and `sending`
//! plays the planning system. `deliveries` plays the linac.

mod deliveries;
mod pacs;
mod preparation;
mod sending;
mod settings;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use tokio::runtime::Runtime;

use super::exit::Exit;
use super::files;
use super::output::{remark, say};
use crate::app::admin::users::{ChangeUser, ListUsers, UserAction, random_password};
use crate::app::control;
use crate::domain::clinic::Purpose;
use crate::formats::dicom::rtplan;
use crate::learn::simulate::{Design, SimulatedPlan, Site};
use crate::node::Node;
use crate::store::format::Role;
use crate::store::{self, Installation};
use crate::system::settings::{Peer, Settings};
use crate::system::stop::Stop;
use crate::system::{clock, platform};
use settings::{ANY_PORT, NODE_TITLE, SENDER_TITLE, SettingsFile};

const SEED: u64 = 1;
const ACCOUNT: &str = "demo";

#[derive(Args)]
pub struct Demo {
    /// Where to leave the settings, data and reports: a new folder, or an earlier demo's [default: a new temporary one]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Send this plan instead of two simulated ones; may be repeated. A real plan is never cleared
    #[arg(long = "plan", value_name = "FILE", num_args = 1..)]
    plans: Vec<PathBuf>,
    /// Keep the node and its web console running until Ctrl-C
    #[arg(long)]
    pub stay: bool,
    /// Also deliver the reports to your own PACS
    #[arg(long, value_name = "AE@HOST:PORT")]
    forward: Option<Peer>,
}

impl Demo {
    pub fn run(self) -> Result<Exit> {
        let mut plans = self.named_plans()?;
        let folder = self.folder()?;
        let site = Site::new(SEED);

        let mut file = SettingsFile::new(folder.join("psqa.toml"), &site);
        file.write()?;
        let stored_plans = preparation::make_a_model_live(&Settings::load(&file.path)?, &site)?;
        if plans.is_empty() {
            plans = simple_and_complex_plan(&site, stored_plans)?;
        }

        let runtime = Runtime::new()?;
        let (running, stop) = Stop::new();
        let pacs = runtime.block_on(pacs::start(folder.join("pacs"), stop.clone()))?;
        self.add_destinations_and_console(&mut file, &pacs);
        file.write()?;
        let settings = Settings::load(&file.path)?;
        let node = runtime.block_on(Node::start(settings.clone()))?;

        // The system has chosen the ports by now, so the settings can name them.
        let address = node.address;
        file.listen = address.to_string();
        file.console = node.console.map(|address| address.to_string());
        file.write()?;
        let node = runtime.spawn(node.run(async move { stop.requested().await }));

        remark(format!(
            "Sending {} plans to PSQA at {address}...",
            plans.len()
        ));
        let mut all_delivered = true;
        for plan in &plans {
            runtime.block_on(sending::send(plan, address))?;
            let details = sending::wait_for_report(&settings, plan)?;
            sending::show_report(&details, &folder.join("pacs"))?;
            all_delivered &= sending::is_delivered(&details);
        }
        if self.plans.is_empty() {
            deliveries::show_good_and_bad(&settings, &site, &plans, &folder.join("logs"))?;
        }
        say(format!(
            "\nAll of this is SIMULATED, and says nothing of clinical accuracy. Look around \
             with:\n  psqa plans list --limit 5 --config {}",
            file.path.display()
        ))?;

        if let Some(console) = &file.console {
            stay_until_stopped(&runtime, &settings, address, console)?;
        }
        // This stops the node and the PACS.
        drop(running);
        runtime.block_on(node)??;
        Ok(Exit::failed_if(!all_delivered))
    }

    fn named_plans(&self) -> Result<Vec<Vec<u8>>> {
        let mut plans = Vec::new();
        for path in &self.plans {
            plans.push(read_plan(path).with_context(|| format!("cannot send {}", path.display()))?);
        }
        Ok(plans)
    }

    /// A new folder or an earlier demo's. It is never a clinic's, since a simulated model must not
    /// go live there.
    fn folder(&self) -> Result<PathBuf> {
        let folder = match &self.dir {
            Some(named) => std::path::absolute(named)?,
            None => tempfile::Builder::new()
                .prefix("psqa-demo-")
                .tempdir()?
                .keep(),
        };
        let data_dir = folder.join("data");
        let is_unused = !["psqa.toml", "data", "pacs"]
            .iter()
            .any(|name| folder.join(name).exists());

        match Installation::read(&data_dir)? {
            Some(installation) if installation.purpose == Purpose::Demo => {
                // This fails if the earlier demo still runs.
                let settings = Settings::load(&folder.join("psqa.toml"))?;
                drop(control::take_store(&settings)?);
            }
            None if is_unused => drop(store::open(&data_dir, Purpose::Demo)?),
            _ => bail!(
                "{} holds settings or data that the demo did not make; name another --dir",
                folder.display()
            ),
        }
        Ok(folder)
    }

    fn add_destinations_and_console(&self, file: &mut SettingsFile, pacs: &Peer) {
        file.add_destination("pacs", pacs);
        if let Some(peer) = &self.forward {
            file.add_destination("forward", peer);
        }
        if self.stay {
            file.console = Some(ANY_PORT.into());
        }
    }
}

fn read_plan(path: &Path) -> Result<Vec<u8>> {
    files::read_if_plan(path)?.context("it is not a DICOM RT Plan")
}

/// `first_index` must lie past those of the stored plans, so that these two are new.
fn simple_and_complex_plan(site: &Site, first_index: usize) -> Result<Vec<Vec<u8>>> {
    let mut files = Vec::new();
    for (offset, design) in [Design::SIMPLE, Design::COMPLEX].into_iter().enumerate() {
        let today = clock::now().date_naive();
        let SimulatedPlan { identity, plan, .. } =
            site.designed_plan(first_index + offset, today, design);
        files.push(rtplan::write(&identity, &plan)?);
    }
    Ok(files)
}

/// Says how to log in and how to send a plan, and waits for Ctrl-C.
fn stay_until_stopped(
    runtime: &Runtime,
    settings: &Settings,
    node: SocketAddr,
    console: &str,
) -> Result<()> {
    let signal = runtime.block_on(async { platform::stop_signal() })?;
    let password = new_password(settings)?;
    say(format!(
        "\nConsole: http://{console}/\nName: {ACCOUNT}\nPassword: {password}"
    ))?;
    say(format!(
        "\nThe node runs until Ctrl-C. Send it a plan:\n  storescu -aet {SENDER_TITLE} -aec \
         {NODE_TITLE} {} {} plan.dcm",
        node.ip(),
        node.port()
    ))?;
    runtime.block_on(signal);
    Ok(())
}

/// Makes the demo's account too, unless an earlier demo has.
fn new_password(settings: &Settings) -> Result<String> {
    let password = random_password();
    let accounts = control::call(settings, ListUsers)?;
    let action = if accounts.iter().any(|account| account.name == ACCOUNT) {
        UserAction::SetPassword(password.clone())
    } else {
        UserAction::Add {
            role: Role::Admin,
            password: password.clone(),
        }
    };
    let request = ChangeUser {
        name: ACCOUNT.into(),
        action,
        by: ACCOUNT.into(),
    };
    control::call(settings, request)?;
    Ok(password)
}
