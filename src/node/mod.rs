//! Starts, supervises and stops the node's tasks: listener, assessor, senders, routine checks, console.

mod announcing;
mod reception;
mod routine;
mod sending;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::{error, info};

use crate::app::control::{self, ControlError};
use crate::app::intake::BURST_GAP;
use crate::app::{self, OpError, Ops};
use crate::domain::time::Moment;
use crate::net::scp;
use crate::store::StoreError;
use crate::system::clock;
use crate::system::settings::Settings;
use crate::system::stop::{Running, Stop};
use crate::system::tls::TlsFiles;
use crate::web::Console;
use announcing::{announce_alerts, announce_last_words};
use reception::Reception;
use routine::{follow_settings, keep_routine};
use sending::send_outboxes;

const AFTER_ERROR: Duration = Duration::from_secs(5);
const SOUNDNESS_INTERVAL: Duration = Duration::from_millis(250);
const STOPPING_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("cannot listen on {address}: {error}")]
    Listen {
        address: String,
        error: std::io::Error,
    },
    #[error(
        "a task of the node ended unexpectedly; nothing that was accepted is lost, so start it again"
    )]
    TaskEnded,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Node {
    pub address: SocketAddr,
    pub console: Option<SocketAddr>,
    ops: Arc<Ops>,
    running: Running,
    tasks: JoinSet<()>,
    _control: control::Server,
}

impl Node {
    pub async fn start(mut settings: Settings) -> Result<Self, NodeError> {
        control::check_no_node_runs(&settings)?;
        let cannot_listen = |address: String| move |error| NodeError::Listen { address, error };
        let listener = TcpListener::bind(settings.node.listen)
            .await
            .map_err(cannot_listen(settings.node.listen.to_string()))?;
        let tls = settings
            .node_tls
            .as_ref()
            .map(TlsFiles::for_listening)
            .transpose()
            .map_err(std::io::Error::other)
            .map_err(cannot_listen(settings.node.listen.to_string()))?;
        let address = listener
            .local_addr()
            .map_err(cannot_listen(settings.node.listen.to_string()))?;
        settings.node.listen = address;
        let mut console = None;
        if let Some(web) = &mut settings.web {
            web.listen = console
                .insert(
                    Console::bind(web)
                        .await
                        .map_err(cannot_listen(format!("{} for the console", web.listen)))?,
                )
                .address;
        }
        let ((running, stop), mut tasks) = (Stop::new(), JoinSet::new());
        let reception = Arc::new(Reception {
            first_settings: settings.clone().into(),
            ops: OnceLock::new(),
        });
        tasks.spawn(scp::serve(listener, tls, reception.clone(), stop.clone()));
        let opened = tokio::task::block_in_place(|| control::take_store(&settings)).map(Arc::new);
        reception.ops.get_or_init(|| opened.as_ref().ok().cloned());
        let ops = opened?;
        // No plan is cleared before the models have passed today's check.
        blocking(&ops, Ops::check_before_clearing)
            .await
            .map_err(ControlError::from)?;
        let control = control::Server::start(ops.clone())
            .map_err(cannot_listen("the control socket".into()))?;
        tasks.spawn(assess_and_send(ops.clone(), stop.clone()));
        tasks.spawn(keep_routine(ops.clone(), stop.clone()));
        tasks.spawn(announce_alerts(ops.clone(), stop.clone()));
        tasks.spawn(follow_settings(ops.clone(), stop.clone()));
        if let Some(console) = console {
            info!("the console is at {}", console.url());
            let ops = ops.clone();
            tasks.spawn(async move {
                console
                    .serve(ops, stop)
                    .await
                    .unwrap_or_else(|error| error!("the console failed: {error}"))
            });
        }
        info!("{} is listening on {address}", settings.node.ae_title);
        Ok(Self {
            address,
            console: settings.web.map(|web| web.listen),
            ops,
            running,
            tasks,
            _control: control,
        })
    }

    /// Finishes what is in flight once `until` is ready. Half a node is worse than none, so any task's end stops all.
    pub async fn run(mut self, until: impl Future<Output = ()>) -> Result<(), NodeError> {
        let outcome = tokio::select! {
            () = until => Ok(()),
            _ = self.tasks.join_next() => Err(NodeError::TaskEnded),
            failure = store_failure(&self.ops) => Err(failure.into()),
        };
        drop(self.running);
        let _ = tokio::time::timeout(STOPPING_TIME, async {
            while self.tasks.join_next().await.is_some() {}
        })
        .await;
        info!("stopped");
        outcome
    }
}

/// It polls, because a failed write can leave the task that made it waiting for ever inside sled.
async fn store_failure(ops: &Ops) -> StoreError {
    loop {
        sleep(SOUNDNESS_INTERVAL).await;
        if let Err(failure) = ops.store.check_sound() {
            tokio::task::block_in_place(|| {
                announce_last_words(ops, "store_failed", &format!("The node stops: {failure}."))
            });
            return failure;
        }
    }
}

async fn blocking<T: Send + 'static>(
    ops: &Arc<Ops>,
    work: impl FnOnce(&Ops, Moment) -> app::Result<T> + Send + 'static,
) -> app::Result<T> {
    let ops = ops.clone();
    let done = tokio::task::spawn_blocking(move || work(&ops, clock::now())).await;
    done.unwrap_or_else(|_| {
        Err(OpError::Refused(
            "the program failed; please report it".into(),
        ))
    })
}

async fn pause_after(error: OpError, doing: &str, stop: &Stop) {
    error!("cannot {doing}, and will try again: {error}");
    stop.unless_stopped(sleep(AFTER_ERROR)).await;
}

/// Ends as soon as either part does, unless the node is stopping.
async fn assess_and_send(ops: Arc<Ops>, stop: Stop) {
    while let Err(error) = blocking(&ops, Ops::check_records_if_clearing).await {
        pause_after(error, "check the records", &stop).await;
        if stop.is_requested() {
            return;
        }
    }
    let mut parts = JoinSet::new();
    parts.spawn(assess_queue(ops.clone(), stop.clone()));
    parts.spawn(send_outboxes(ops, stop.clone()));
    while parts.join_next().await.is_some() && stop.is_requested() {}
}

async fn assess_queue(ops: Arc<Ops>, stop: Stop) {
    let mut changes = ops.changes();
    while !stop.is_requested() {
        changes.mark_unchanged();
        let next = |ops: &Ops, now| {
            (!ops.gives_way_to_reception(now)?)
                .then(|| ops.assess_next(now))
                .transpose()
        };
        match blocking(&ops, next).await {
            Ok(None) => sleep(BURST_GAP).await,
            Ok(Some(true)) => {}
            Ok(Some(false)) => _ = stop.unless_stopped(changes.changed()).await,
            Err(error) => pause_after(error, "assess the next plan", &stop).await,
        }
    }
}
