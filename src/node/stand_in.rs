//! Listens in the node's place while a command fetches plans.
//!
//! It queues the plans that are exported meanwhile and answers other commands, but assesses and
//! sends nothing.

use std::sync::Arc;

use tokio::task::{JoinSet, block_in_place};

use super::supervisor::{NodeError, cannot_listen, start_listening};
use super::work::blocking;
use crate::app::App;
use crate::app::alerts::announce_alerts;
use crate::app::control::{self, ControlError};
use crate::app::fetching::settle_leftovers;
use crate::system::settings::Settings;
use crate::system::stop::{Running, Stop};

pub struct StandIn {
    pub app: Arc<App>,
    running: Running,
    tasks: JoinSet<()>,
    _control: control::Server,
}

impl StandIn {
    /// None if a node is running.
    pub async fn unless_a_node_runs(mut settings: Settings) -> Result<Option<Self>, NodeError> {
        if control::check_no_node_runs(&settings).is_err() {
            return Ok(None);
        }
        let (running, stop) = Stop::new();
        let mut tasks = JoinSet::new();
        let reception = start_listening(&mut settings, &mut tasks, stop).await?;
        let opened = block_in_place(|| control::take_store(&settings)).map(Arc::new);
        reception.end_waiting(opened.as_ref().ok().cloned());
        let app = opened?;

        let control = control::Server::start(app.clone())
            .map_err(cannot_listen("the control socket".into()))?;
        Ok(Some(Self {
            app,
            running,
            tasks,
            _control: control,
        }))
    }

    /// Lets a plan in flight finish, and does what the node's other tasks would have done with it.
    pub async fn stop(mut self) -> Result<(), ControlError> {
        drop(self.running);
        self.tasks.join_next().await;
        blocking(&self.app, settle_leftovers).await?;
        blocking(&self.app, |app, _| announce_alerts(app)).await?;
        Ok(())
    }
}
