//! The settings file, read strictly and checked once.
//!
//! Types named `Written…` mirror the file. Checking them gives the [`Settings`] that the rest of
//! psqa uses, in which every path is absolute and every machine is known.

mod archives;
mod clinic;
mod destinations;
pub mod editing;
mod inboxes;
pub mod logs;
mod names;
mod node;
mod overrides;
mod peers;
mod retention;
mod saving;
pub mod treatment_sites;
mod web;

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use config::{Config, File, FileFormat};
use serde::Deserialize;

use crate::domain::clinic::{Clinic, Rule};
use crate::system::tls::TlsFiles;
use archives::WrittenArchive;
use clinic::{WrittenCriterion, WrittenMachine};
use destinations::WrittenDestination;
use inboxes::WrittenInbox;
use names::repeated;

pub use archives::Archive;
pub use clinic::known_machines;
pub use destinations::{Aria, Destination, Folder, Format, Route};
pub use inboxes::{Inbox, InboxKind};
pub use node::Node;
pub use overrides::{Override, overrides_in};
pub use peers::{AeTitle, Peer, Sender, Subnet, check_host_and_port};
pub use saving::looks_cut_off;
pub use web::Web;

/// What `psqa init` writes.
pub const ANNOTATED: &str = include_str!("../../../conf/psqa.toml");

#[derive(Debug, thiserror::Error)]
#[error("the settings in {path} are wrong: {problem}")]
pub struct SettingsError {
    path: String,
    problem: String,
}

impl SettingsError {
    /// Without the file's name.
    pub fn problem(&self) -> &str {
        &self.problem
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub path: PathBuf,
    /// The file as it was read.
    pub text: String,
    pub data_dir: PathBuf,
    pub node: Node,
    /// With it, the DICOM listener takes only TLS.
    pub node_tls: Option<TlsFiles>,
    pub senders: Vec<Sender>,
    pub archives: Vec<Archive>,
    pub destinations: Vec<Destination>,
    pub inboxes: Vec<Inbox>,
    pub clinic: Clinic,
    pub treatment_sites: treatment_sites::TreatmentSites,
    pub logs: logs::Logs,
    /// How long a monthly check may be overdue.
    pub monthly_grace_days: u16,
    pub alerts: Alerts,
    /// Without it nobody is erased by age.
    pub retention_years: Option<u8>,
    /// A font for letters that the built-in one lacks.
    pub report_font: Option<PathBuf>,
    /// Without it there is no console.
    pub web: Option<Web>,
    /// Folders and files that are set in the console must lie under one of these.
    pub folder_roots: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// The program that is told of each alert, and its arguments.
    pub command: Vec<String>,
    pub stuck_delivery_minutes: u32,
    pub low_disk_mb: u32,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Qa {
    sample_share: f64,
    monthly_grace_days: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    data_dir: PathBuf,
    node: Node,
    #[serde(default)]
    senders: Vec<Sender>,
    #[serde(default)]
    archives: Vec<WrittenArchive>,
    #[serde(default)]
    destinations: Vec<WrittenDestination>,
    #[serde(default)]
    machines: Vec<WrittenMachine>,
    #[serde(default)]
    inboxes: Vec<WrittenInbox>,
    #[serde(default)]
    criteria: Vec<WrittenCriterion>,
    #[serde(default)]
    always_measure: Vec<Rule>,
    #[serde(default)]
    treatment_sites: Vec<treatment_sites::WrittenSite>,
    #[serde(default)]
    logs: logs::WrittenLogs,
    #[serde(default)]
    qa: Qa,
    #[serde(default)]
    alerts: Alerts,
    #[serde(default)]
    report: WrittenReport,
    retention: Option<retention::WrittenRetention>,
    web: Option<Web>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenReport {
    font: Option<PathBuf>,
}

impl Default for Qa {
    fn default() -> Self {
        Self {
            sample_share: 0.1,
            monthly_grace_days: 14,
        }
    }
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            stuck_delivery_minutes: 60,
            low_disk_mb: 1024,
        }
    }
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self, SettingsError> {
        Self::of_text(&Self::read(path)?, path)
    }

    /// The file's text, not yet checked.
    pub fn read(path: &Path) -> Result<String, SettingsError> {
        std::fs::read_to_string(path).map_err(|error| SettingsError {
            path: path.display().to_string(),
            problem: why_unreadable(&error),
        })
    }

    /// Checks the text of the file at `path`. Paths in it start from that file's folder.
    pub fn of_text(text: &str, path: &Path) -> Result<Self, SettingsError> {
        Self::parse(text, path).map_err(|problem| SettingsError {
            path: path.display().to_string(),
            problem,
        })
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let mut written = Written::parse(text)?;
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let folder = path.parent().unwrap_or(&path);

        let node_tls = written.node.take_tls().check(folder)?;
        let clinic = clinic::check(
            written.machines,
            written.criteria,
            written.always_measure,
            written.qa.sample_share,
        )?;
        let destinations = check_destinations(written.destinations, &clinic, folder)?;
        if let Some(sender) = written.senders.iter().find(|sender| sender.from.is_empty()) {
            return Err(format!(
                "the sender {} has no address in `from`",
                sender.ae_title
            ));
        }
        if written.data_dir.as_os_str().is_empty() {
            return Err("data_dir is empty".into());
        }
        let roots = written.web.as_mut().map(|web| web.take_roots(folder));
        let web = written.web.map(|web| web.check(folder)).transpose()?;
        let data_dir = folder.join(written.data_dir);
        let inboxes = inboxes::check(written.inboxes, folder, &data_dir, &destinations)?;

        Ok(Self {
            data_dir,
            inboxes,
            node: written.node,
            node_tls,
            senders: written.senders,
            archives: archives::check(written.archives, folder)?,
            destinations,
            clinic,
            treatment_sites: treatment_sites::check(written.treatment_sites)?,
            logs: logs::check(written.logs)?,
            monthly_grace_days: written.qa.monthly_grace_days,
            alerts: written.alerts,
            retention_years: retention::check(written.retention)?,
            web,
            folder_roots: roots.transpose()?.unwrap_or_default(),
            report_font: written.report.font.map(|font| folder.join(font)),
            text: text.into(),
            path,
        })
    }

    /// These settings as a running node can take them: the data folder, the listener's address and
    /// TLS, and the console stay as in `running`. Also whether any of those differed, in which case
    /// the node needs a restart.
    pub fn with_fixed_parts_of(mut self, running: &Self) -> (Self, bool) {
        keep_bound_port(&mut self.node.listen, running.node.listen);
        if let (Some(web), Some(running_web)) = (&mut self.web, &running.web) {
            keep_bound_port(&mut web.listen, running_web.listen);
        }
        let needs_restart = self.data_dir != running.data_dir
            || self.node.listen != running.node.listen
            || self.node_tls != running.node_tls
            || self.web != running.web;

        self.data_dir.clone_from(&running.data_dir);
        self.node.listen = running.node.listen;
        self.node_tls.clone_from(&running.node_tls);
        self.web.clone_from(&running.web);
        (self, needs_restart)
    }

    /// The folder from which the file's paths start.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn destination(&self, name: &str) -> Option<&Destination> {
        self.destinations
            .iter()
            .find(|destination| destination.name == name)
    }
}

impl Written {
    /// Environment variables such as `PSQA__NODE__LISTEN` override the text.
    fn parse(text: &str) -> Result<Self, String> {
        Config::builder()
            .add_source(File::from_str(text, FileFormat::Toml))
            .add_source(overrides::environment())
            .build()
            .and_then(Config::try_deserialize)
            .map_err(|error| error.to_string())
    }
}

fn why_unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => {
            "there is no such file; name one with --config, or write one with `psqa init DIR`"
                .into()
        }
        io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as UTF-8".into(),
        _ => error.to_string(),
    }
}

fn check_destinations(
    written: Vec<WrittenDestination>,
    clinic: &Clinic,
    folder: &Path,
) -> Result<Vec<Destination>, String> {
    let mut destinations = Vec::new();
    for destination in written {
        destinations.push(destination.check(clinic, folder)?);
    }
    if let Some(name) = repeated(destinations.iter().map(|destination| &destination.name)) {
        return Err(format!("two [[destinations]] are called {name:?}"));
    }
    Ok(destinations)
}

/// Port 0 asks for any free port, so the one that is already bound will do.
fn keep_bound_port(listen: &mut SocketAddr, bound: SocketAddr) {
    if listen.port() == 0 {
        listen.set_port(bound.port());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings, String> {
        Settings::parse(text, Path::new("/etc/psqa/psqa.toml"))
    }

    #[test]
    fn the_annotated_file_listens_on_loopback_and_sends_nowhere() {
        let settings = parse(ANNOTATED).unwrap();
        assert!(settings.node.listen.ip().is_loopback());
        assert!(settings.destinations.is_empty());
        assert_eq!(settings.data_dir.to_str(), Some("/etc/psqa/data"));
        assert_eq!(settings.clinic.criteria.len(), 3);
    }

    /// An example has no space after its `#`, and a comment has one.
    fn with_example_switched_on(line: &str) -> &str {
        match line.strip_prefix('#') {
            Some(example) if !example.starts_with(' ') => example,
            _ => line,
        }
    }

    #[test]
    fn every_example_in_the_annotated_file_is_valid() {
        let lines: Vec<&str> = ANNOTATED.lines().map(with_example_switched_on).collect();
        let settings = parse(&lines.join("\n")).unwrap();
        assert_eq!(settings.clinic.machines.len(), 1);
        assert_eq!(settings.clinic.always_measure.len(), 2);
        assert_eq!(settings.destinations[0].name, "pacs");
    }

    #[test]
    fn a_file_saved_by_notepad_loads() {
        let text = format!("\u{feff}{}", ANNOTATED.replace('\n', "\r\n"));
        assert_eq!(parse(&text).unwrap().senders.len(), 1);
    }

    #[test]
    fn each_mistake_is_named() {
        let machine = "[[machines]]\nname = 'A'\nprofile = 'truebeam'\n";
        let pacs = "[[destinations]]\nname = 'p'\nkind = 'dicom'\nae_title = 'P'\n";
        let aria = "[[destinations]]\nname = 'a'\nkind = 'aria-fhir'\n";
        let criterion = "[[criteria]]\nname = '3%/2mm'\n";
        let inbox = "[[inboxes]]\nkind = 'results'\npath = 'qa'\n";
        let mistakes = [
            ("lisen = '1'".to_string(), "lisen"),
            ("ae_title = 'SEVENTEEN_LETTERS'".into(), "1 to 16"),
            (
                "[[senders]]\nae_title = 'E'\nfrom = ['10.0.0']".into(),
                "10.0.0",
            ),
            (
                "[[machines]]\nname = 'A'\nprofile = 'edge'".into(),
                "choose one of",
            ),
            (
                format!("{machine}leaf_speed_mm_per_s = 0"),
                "leaf_speed_mm_per_s",
            ),
            (
                format!("{machine}{}aliases = ['a']", machine.replace("'A'", "'B'")),
                "called \"a\"",
            ),
            (format!("{criterion}action_limit = 0.9"), "action_limit"),
            (
                format!("{criterion}action_limit = 90\nmachines = ['Z']"),
                "\"Z\"",
            ),
            (format!("{criterion}action_limit = 90\n").repeat(2), "twice"),
            (
                format!("{criterion}action_limit = 95\ntolerance_limit = 90"),
                "tolerance_limit",
            ),
            (
                "[[always_measure]]\nname = 'r'\nmachines = ['Z']".into(),
                "\"Z\"",
            ),
            ("[qa]\nsample_share = 10".into(), "sample_share"),
            ("[web]\nlisten = '0.0.0.0:8443'".into(), "needs TLS"),
            ("[web]\nfolder_roots = ['']".into(), "folder_roots"),
            ("[web]\ntls_key = 'k.pem'".into(), "both"),
            (format!("{inbox}colum = []"), "colum"),
            (format!("{inbox}column = ['rate=Pass']"), "FIELD=HEADER"),
            (format!("{inbox}encoding = 'ansi'"), "windows-1252"),
            (format!("{inbox}poll_s = 0"), "poll_s"),
            (
                format!("{inbox}{}", inbox.replace("qa", "qa/a")),
                "overlaps",
            ),
            (inbox.replace("qa", "."), "psqa writes"),
            (pacs.into(), "address"),
            (
                format!("{pacs}address = 'p:1'\npath = 'x'"),
                "does not belong",
            ),
            (
                format!("{pacs}address = 'p:1'\nformats = ['json']"),
                "among sr, pdf, image",
            ),
            (
                format!("{aria}fhir_url = 'http://localhost/fhir/r4'"),
                "https",
            ),
            (format!("{pacs}address = 'pacs'"), "port"),
        ];
        for (addition, named) in mistakes {
            let problem = parse(&format!("data_dir = 'd'\n[node]\n{addition}")).unwrap_err();
            assert!(problem.contains(named), "{addition}: {problem}");
        }
    }
}
