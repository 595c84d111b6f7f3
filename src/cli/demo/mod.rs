//! `demo`: the whole job on a simulated clinic, over real DICOM on loopback.

mod pacs;
mod preparation;

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use tokio::runtime::Runtime;

use super::output::{remark, say};
use super::{Exit, files};
use crate::app::control;
use crate::app::plans::{ListPlans, PlanDetails, ShowPlan, Status};
use crate::app::users::{ChangeUser, ListUsers, UserAction, random_secret};
use crate::domain::clinic::Purpose;
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::filing::instance_uid;
use crate::formats::dicom::{rtplan, sr};
use crate::formats::report::{Document, text};
use crate::learn::simulate::{Design, Site};
use crate::net::scu::Association;
use crate::node::Node;
use crate::store::{DeliveryState, Installation, Role, Store};
use crate::system::settings::{Peer, Settings};
use crate::system::stop::Stop;
use crate::system::{clock, platform};

const SEED: u64 = 1;
const ACCOUNT: &str = "demo";
const ANY_PORT: &str = "127.0.0.1:0";
const SENDER: &str = "ECLIPSE";
const RESULT_TIMEOUT: Duration = Duration::from_secs(60);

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
        let read = |path: &PathBuf| {
            files::read_if_plan(path)
                .map_err(anyhow::Error::from)
                .and_then(|plan| plan.context("it is not a DICOM RT Plan"))
                .with_context(|| format!("cannot send {}", path.display()))
        };
        let mut plans = self.plans.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (folder, site) = (self.folder()?, Site::new(SEED));
        let path = folder.join("psqa.toml");
        fs::write(&path, settings_text(&site, ANY_PORT, None, &[])?)?;
        let stored = preparation::make_a_model_live(&Settings::load(&path)?, &site)?;
        if plans.is_empty() {
            let plan =
                |(index, design)| site.designed_plan(index, clock::now().date_naive(), design);
            plans = (stored..)
                .zip([Design::SIMPLE, Design::COMPLEX])
                .map(plan)
                .map(|own| rtplan::write(&own.identity, &own.plan))
                .collect::<Result<_, _>>()?;
        }

        let runtime = Runtime::new()?;
        let (running, stop) = Stop::new();
        let pacs = runtime.block_on(pacs::start(folder.join("pacs"), stop.clone()))?;
        let destinations: Vec<(&str, &Peer)> = [("pacs", &pacs)]
            .into_iter()
            .chain(self.forward.iter().map(|peer| ("forward", peer)))
            .collect();
        fs::write(
            &path,
            settings_text(
                &site,
                ANY_PORT,
                self.stay.then_some(ANY_PORT),
                &destinations,
            )?,
        )?;
        let settings = Settings::load(&path)?;
        let node = runtime.block_on(Node::start(settings.clone()))?;
        let (address, console) = (
            node.address,
            node.console.map(|address| address.to_string()),
        );
        fs::write(
            &path,
            settings_text(
                &site,
                &address.to_string(),
                console.as_deref(),
                &destinations,
            )?,
        )?;
        let node = runtime.spawn(node.run(async move { stop.requested().await }));

        remark(format!(
            "Sending {} plans to PSQA at {address}...",
            plans.len()
        ));
        let mut all_delivered = true;
        for plan in &plans {
            runtime.block_on(send(plan, address))?;
            all_delivered &= show(&wait_for_report(&settings, plan)?, &folder)?;
        }
        say(format!(
            "\nAll of this is SIMULATED, and says nothing of clinical accuracy. Look around with:\n  psqa plans list --limit 5 --config {}",
            path.display()
        ))?;
        if let Some(console) = console {
            let signal = runtime.block_on(async { platform::stop_signal() })?;
            say(format!(
                "\nConsole: http://{console}/\nName: {ACCOUNT}\nPassword: {}",
                new_password(&settings)?
            ))?;
            say(format!(
                "\nThe node runs until Ctrl-C. Send it a plan:\n  storescu -aet {SENDER} -aec PSQA {} {} plan.dcm",
                address.ip(),
                address.port()
            ))?;
            runtime.block_on(signal);
        }
        drop(running);
        runtime.block_on(node)??;
        Ok(Exit::failed_if(!all_delivered))
    }

    /// Never a clinic's own folder: a simulated model must not go live there.
    fn folder(&self) -> Result<PathBuf> {
        let folder = match &self.dir {
            Some(named) => std::path::absolute(named)?,
            None => tempfile::Builder::new()
                .prefix("psqa-demo-")
                .tempdir()?
                .keep(),
        };
        let data = folder.join("data");
        match Installation::read(&data)? {
            Some(installation) if installation.purpose == Purpose::Demo => drop(
                control::take_store(&Settings::load(&folder.join("psqa.toml"))?)?,
            ),
            None if !["psqa.toml", "data", "pacs"]
                .iter()
                .any(|name| folder.join(name).exists()) =>
            {
                drop(Store::open(&data, Purpose::Demo)?)
            }
            _ => bail!(
                "{} holds settings or data that the demo did not make; name another --dir",
                folder.display()
            ),
        }
        Ok(folder)
    }
}

fn new_password(settings: &Settings) -> Result<String> {
    let password = random_secret(super::users::PASSWORD_CHARS);
    let action = if control::call(settings, ListUsers)?
        .iter()
        .any(|account| account.name == ACCOUNT)
    {
        UserAction::SetPassword(password.clone())
    } else {
        UserAction::Add {
            role: Role::Admin,
            password: password.clone(),
        }
    };
    control::call(
        settings,
        ChangeUser {
            name: ACCOUNT.into(),
            action,
            by: ACCOUNT.into(),
        },
    )?;
    Ok(password)
}

fn settings_text(
    site: &Site,
    listen: &str,
    console: Option<&str>,
    destinations: &[(&str, &Peer)],
) -> Result<String> {
    let (machine, profile) = (site.machine.as_str(), site.profile.as_str());
    let mut table = toml::toml! {
        data_dir = "data"
        node = { ae_title = "PSQA", listen = listen }
        machines = [{ name = machine, profile = profile }]
        qa = { sample_share = 0.0 }
    };
    let sender = |title: &str| toml::toml! { ae_title = title from = ["127.0.0.1/32"] };
    let destination = |&(name, peer): &(&str, &Peer)| {
        let (title, address) = (peer.ae_title.as_str(), peer.address.as_str());
        toml::toml! { name = name kind = "dicom" ae_title = title address = address formats = ["sr"] }
    };
    table.extend(console.map(|listen| {
        (
            "web".to_string(),
            toml::Value::from(toml::toml! { listen = listen }),
        )
    }));
    // The other two are the default titles of DCMTK's and pynetdicom's senders.
    table.insert(
        "senders".into(),
        Vec::from([SENDER, "STORESCU", "PYNETDICOM"].map(sender)).into(),
    );
    table.insert(
        "destinations".into(),
        destinations
            .iter()
            .map(destination)
            .collect::<Vec<_>>()
            .into(),
    );
    Ok(format!(
        "# Written by `psqa demo`, for its SIMULATED clinic. No plan is drawn at random, so every run shows the same.\n{}",
        toml::to_string(&table)?
    ))
}

async fn send(file: &[u8], node: SocketAddr) -> Result<()> {
    let (envelope, identity) = (Envelope::open(file)?, rtplan::read_identity(file));
    let peer: Peer = format!("PSQA@{node}").parse().map_err(anyhow::Error::msg)?;
    let own_title = SENDER.to_string().try_into().map_err(anyhow::Error::msg)?;
    let mut association = Association::open(
        &own_title,
        &peer,
        &[(&identity.sop_class_uid, &[&envelope.transfer_syntax])],
    )
    .await
    .context("the node did not take the plan")?;
    let receipt = association
        .store(
            &identity.sop_class_uid,
            &identity.sop_instance_uid,
            envelope.body,
        )
        .await?;
    association.release().await;
    if !receipt.status.is_stored() {
        bail!(
            "the node refused the plan with {}: {}",
            receipt.status,
            receipt.comment
        );
    }
    Ok(())
}

/// Until the plan is assessed, and each destination has been tried.
fn wait_for_report(settings: &Settings, file: &[u8]) -> Result<PlanDetails> {
    let (started, id) = (Instant::now(), rtplan::read(file).id);
    loop {
        let queued = control::call(
            settings,
            ListPlans {
                limit: Some(1),
                ..ListPlans::default()
            },
        )?
        .iter()
        .any(|plan| plan.status == Status::Queued);
        let details = control::call(
            settings,
            ShowPlan {
                id: id.to_string(),
                ..ShowPlan::default()
            },
        )?;
        let tried = details.summary.deliveries.iter().all(|delivery| {
            delivery.state != DeliveryState::Pending || !delivery.detail.is_empty()
        });
        if (!queued && details.report.is_some() && tried) || started.elapsed() > RESULT_TIMEOUT {
            return Ok(details);
        }
        std::thread::sleep(Duration::from_millis(30));
    }
}

/// False if a destination did not get the report.
fn show(details: &PlanDetails, folder: &Path) -> Result<bool> {
    let (assessment, report) = details
        .assessment
        .as_ref()
        .zip(details.report.as_ref())
        .context("the node gave no result in time")?;
    say(format!(
        "\n{}\n{}\n",
        "-".repeat(100),
        text::summary(&Document::new(assessment, report.predecessors.first()))
    ))?;
    for delivery in &details.summary.deliveries {
        let received = folder.join("pacs").join(format!(
            "{}.dcm",
            instance_uid(&report.issue, sr::CLASSES[0])
        ));
        say(match delivery.destination.as_str() {
            "pacs" if received.exists() => {
                format!(
                    "The stand-in PACS received the Structured Report: {}",
                    received.display()
                )
            }
            name => format!(
                "To {name}: {} ({})",
                delivery.state.as_str(),
                delivery.detail
            ),
        })?;
    }
    Ok(details
        .summary
        .deliveries
        .iter()
        .all(|delivery| delivery.state == DeliveryState::Delivered))
}
