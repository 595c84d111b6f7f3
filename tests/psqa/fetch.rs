//! `plans fetch`, against other people's archives and against one that misbehaves.

mod faults;
mod history_or_export;
mod real_archives;

use psqa::domain::plan::Identity;

use crate::support::archives::archive;
use crate::support::peers::free_port;
use crate::support::{Install, Node, Ran, example};

/// The archive exports plans too, as ARIA may.
const ALSO_A_SENDER: &str = "[[senders]]\nae_title = 'PACS'\nfrom = ['127.0.0.1']\n";

/// Plan number N has the label `PN`, and a study and a series of its own.
fn plan(number: usize, patient_id: &str) -> Vec<u8> {
    edited_plan(number, patient_id, |_| ())
}

fn edited_plan(number: usize, patient_id: &str, edit: impl FnOnce(&mut Identity)) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = patient_id.into();
        identity.plan_label = format!("P{number}");
        identity.study_instance_uid = format!("2.25.1{number}");
        identity.series_instance_uid = format!("2.25.2{number}");
        identity.sop_instance_uid = format!("2.25.3{number}");
        edit(identity);
    })
}

/// An installation whose listener has a fixed port, since the archive must know it.
struct Site {
    install: Install,
    port: u16,
}

impl Site {
    fn new() -> Self {
        Self {
            install: Install::empty(),
            port: free_port(),
        }
    }

    /// `more` follows the archive's own keys.
    fn use_archive(&self, archive_port: u16, more: &str) {
        let settings = format!(
            "data_dir = 'data'\n[node]\nlisten = '127.0.0.1:{}'\n{}{}{more}",
            self.port,
            crate::support::SENDER,
            archive(archive_port)
        );
        self.install.write("psqa.toml", settings);
    }

    fn serve(&self) -> Node {
        self.install.serve_after("unset PSQA__NODE__LISTEN")
    }

    fn fetch(&self, options: &str) -> Ran {
        self.install
            .run(&format!("plans fetch --archive pacs {options}"))
    }

    /// The labels of the plans that are only history, and of those that have a report. It waits for
    /// the queue to empty.
    fn history_and_reported(&self) -> [Vec<String>; 2] {
        let mut labels = [Vec::new(), Vec::new()];
        for plan in self.install.settled() {
            let label = plan["plan_label"].as_str().unwrap().to_string();
            labels[usize::from(plan["status"] != "imported")].push(label);
        }
        labels.iter_mut().for_each(|labels| labels.sort());
        labels
    }

    #[track_caller]
    fn assert_has(&self, history: &[&str], reported: &[&str]) {
        assert_eq!(self.history_and_reported(), [history, reported]);
    }

    fn doubts(&self) -> usize {
        let status = self.install.run("qa status --format json");
        status.out.matches("export_in_doubt").count()
    }
}
