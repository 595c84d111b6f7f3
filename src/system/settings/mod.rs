//! The settings file, read strictly and checked once.

mod clinic;
mod destinations;
mod peers;
mod saving;
mod web;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use config::{Config, Environment, File, FileFormat};
use serde::Deserialize;

use crate::domain::clinic::{Clinic, Rule};
use crate::system::tls::TlsFiles;
pub use clinic::known_machines;
pub use destinations::*;
pub use peers::*;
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
    pub destinations: Vec<Destination>,
    pub clinic: Clinic,
    pub monthly_grace_days: u16,
    pub alerts: Alerts,
    pub report_font: Option<PathBuf>,
    /// Without it there is no console.
    pub web: Option<Web>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    pub ae_title: AeTitle,
    pub listen: SocketAddr,
    pub idle_timeout_s: std::num::NonZeroU16,
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    tls_ca_file: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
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
    destinations: Vec<WrittenDestination>,
    #[serde(default)]
    machines: Vec<clinic::WrittenMachine>,
    #[serde(default)]
    criteria: Vec<clinic::WrittenCriterion>,
    #[serde(default)]
    always_measure: Vec<Rule>,
    #[serde(default)]
    qa: Qa,
    #[serde(default)]
    alerts: Alerts,
    #[serde(default)]
    report: WrittenReport,
    web: Option<Web>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenReport {
    font: Option<PathBuf>,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            ae_title: AeTitle("PSQA".into()),
            tls_certificate: None,
            tls_key: None,
            tls_ca_file: None,
            listen: ([127, 0, 0, 1], 11112).into(),
            idle_timeout_s: const { std::num::NonZero::new(120).unwrap() },
        }
    }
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

    pub fn read(path: &Path) -> Result<String, SettingsError> {
        std::fs::read_to_string(path).map_err(|error| {
            let problem = match error.kind() {
                std::io::ErrorKind::NotFound => {
                    "there is no such file; name one with --config, or write one with `psqa init DIR`".into()
                }
                std::io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as UTF-8".into(),
                _ => error.to_string(),
            };
            SettingsError { path: path.display().to_string(), problem }
        })
    }

    pub fn of_text(text: &str, path: &Path) -> Result<Self, SettingsError> {
        Self::parse(text, path).map_err(|problem| SettingsError {
            path: path.display().to_string(),
            problem,
        })
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let sources = Config::builder()
            .add_source(File::from_str(text, FileFormat::Toml))
            .add_source(Environment::with_prefix("PSQA").separator("__"));
        let mut written: Written = sources
            .build()
            .and_then(Config::try_deserialize)
            .map_err(|error| error.to_string())?;
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let folder = path.parent().unwrap_or(&path);
        let Node {
            tls_certificate,
            tls_key,
            tls_ca_file,
            ..
        } = &mut written.node;
        let node_tls = TlsFiles::of(
            [tls_certificate, tls_key, tls_ca_file].map(Option::take),
            folder,
        )?;
        let clinic = clinic::check(
            written.machines,
            written.criteria,
            written.always_measure,
            written.qa.sample_share,
        )?;
        let destinations = written
            .destinations
            .into_iter()
            .map(|destination| destination.check(&clinic, folder))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(name) = repeated(destinations.iter().map(|destination| &destination.name)) {
            return Err(format!("two [[destinations]] are called {name:?}"));
        } else if let Some(sender) = written.senders.iter().find(|sender| sender.from.is_empty()) {
            return Err(format!(
                "the sender {} has no address in `from`",
                sender.ae_title
            ));
        } else if written.data_dir.as_os_str().is_empty() {
            return Err("data_dir is empty".into());
        }
        Ok(Self {
            data_dir: folder.join(written.data_dir),
            node: written.node,
            node_tls,
            senders: written.senders,
            destinations,
            clinic,
            monthly_grace_days: written.qa.monthly_grace_days,
            alerts: written.alerts,
            web: written.web.map(|web| web.check(folder)).transpose()?,
            report_font: written.report.font.map(|font| folder.join(font)),
            text: text.into(),
            path,
        })
    }

    /// These settings, with what a running node cannot change taken from its own; and whether any of that differs.
    pub fn with_fixed_parts_of(mut self, running: &Self) -> (Self, bool) {
        let free_port_as_bound = |listen: &mut SocketAddr, bound: SocketAddr| {
            if listen.port() == 0 {
                listen.set_port(bound.port())
            }
        };
        free_port_as_bound(&mut self.node.listen, running.node.listen);
        self.web
            .iter_mut()
            .zip(&running.web)
            .for_each(|(web, bound)| free_port_as_bound(&mut web.listen, bound.listen));
        let differs = (&self.data_dir, self.node.listen, &self.web)
            != (&running.data_dir, running.node.listen, &running.web)
            || self.node_tls != running.node_tls;
        self.node_tls.clone_from(&running.node_tls);
        (self.data_dir, self.node.listen, self.web) = (
            running.data_dir.clone(),
            running.node.listen,
            running.web.clone(),
        );
        (self, differs)
    }

    pub fn destination(&self, name: &str) -> Option<&Destination> {
        self.destinations
            .iter()
            .find(|destination| destination.name == name)
    }
}

/// The first name that occurs twice, whatever its case.
fn repeated<T: ToString>(names: impl IntoIterator<Item = T>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    names
        .into_iter()
        .map(|name| name.to_string())
        .find(|name| !seen.insert(name.to_lowercase()))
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
        assert!(settings.node.listen.ip().is_loopback() && settings.destinations.is_empty());
        assert_eq!(
            (settings.data_dir.to_str(), settings.clinic.criteria.len()),
            (Some("/etc/psqa/data"), 3)
        );
    }

    #[test]
    fn every_example_in_it_is_valid() {
        let uncommented = ANNOTATED.lines().map(|line| {
            line.strip_prefix('#')
                .filter(|rest| !rest.starts_with(' '))
                .unwrap_or(line)
        });
        let settings = parse(&uncommented.collect::<Vec<_>>().join("\n")).unwrap();
        assert_eq!(
            (
                settings.clinic.machines.len(),
                settings.clinic.always_measure.len(),
                settings.destinations[0].name.as_str()
            ),
            (1, 2, "pacs")
        );
    }

    #[test]
    fn a_file_saved_by_notepad_loads() {
        assert_eq!(
            parse(&format!("\u{feff}{}", ANNOTATED.replace('\n', "\r\n")))
                .unwrap()
                .senders
                .len(),
            1
        );
    }

    #[test]
    fn each_mistake_is_named() {
        let machine = "[[machines]]\nname = 'A'\nprofile = 'truebeam'\n";
        let pacs = "[[destinations]]\nname = 'p'\nkind = 'dicom'\nae_title = 'P'\n";
        for (addition, named) in [
            ("lisen = '1'".to_string(), "lisen"),
            ("ae_title = 'SEVENTEEN_LETTERS'".into(), "1 to 16"),
            ("[[senders]]\nae_title = 'E'\nfrom = ['10.0.0']".into(), "10.0.0"),
            ("[[machines]]\nname = 'A'\nprofile = 'edge'".into(), "choose one of"),
            (format!("{machine}leaf_speed_mm_per_s = 0"), "leaf_speed_mm_per_s"),
            (format!("{machine}{}aliases = ['a']", machine.replace("'A'", "'B'")), "called \"a\""),
            ("[[criteria]]\nname = '3%/2mm'\naction_limit = 0.9".into(), "action_limit"),
            ("[[criteria]]\nname = '3%/2mm'\naction_limit = 90\nmachines = ['Z']".into(), "\"Z\""),
            ("[[criteria]]\nname = '3%/2mm'\naction_limit = 90\n".repeat(2), "twice"),
            ("[[criteria]]\nname = '3%/2mm'\naction_limit = 95\ntolerance_limit = 90".into(), "tolerance_limit"),
            ("[[always_measure]]\nname = 'r'\nmachines = ['Z']".into(), "\"Z\""),
            ("[qa]\nsample_share = 10".into(), "sample_share"),
            ("[web]\nlisten = '0.0.0.0:8443'".into(), "needs TLS"),
            ("[web]\ntls_key = 'k.pem'".into(), "both"),
            (pacs.into(), "address"),
            (format!("{pacs}address = 'p:1'\npath = 'x'"), "does not belong"),
            (format!("{pacs}address = 'p:1'\nformats = ['json']"), "among sr, pdf, image"),
            ("[[destinations]]\nname = 'a'\nkind = 'aria-fhir'\nfhir_url = 'http://localhost/fhir/r4'".into(), "https"),
            (format!("{pacs}address = 'pacs'"), "port"),
        ] {
            let problem = parse(&format!("data_dir = 'd'\n[node]\n{addition}")).unwrap_err();
            assert!(problem.contains(named), "{addition}: {problem}");
        }
    }
}
