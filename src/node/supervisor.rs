//! Starts the node's tasks in a safe order, and stops all of them if one ends.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;
use tracing::{error, info};

use super::announcing::announce_alerts;
use super::assessing::assess_queue;
use super::jobs::run_jobs;
use super::reception::Reception;
use super::reloading::follow_settings;
use super::routine::keep_routine;
use super::sending::send_outboxes;
use super::soundness::wait_for_store_failure;
use super::watching::watch_inboxes;
use super::work::{blocking, pause_after};
use crate::app::App;
use crate::app::admin::first_admin;
use crate::app::control::{self, ControlError};
use crate::app::models::{check_models, check_records_if_a_model_is_live, load_models_in_use};
use crate::net::listener;
use crate::store::StoreError;
use crate::system::settings::Settings;
use crate::system::stop::{Running, Stop};
use crate::system::tls::TlsFiles;
use crate::web::Console;

/// How long the tasks get to finish what they have in hand.
const STOPPING_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("cannot listen on {address}: {error}")]
    Listen { address: String, error: io::Error },
    #[error(
        "a task of the node ended unexpectedly; nothing that was accepted is lost, so start it \
         again"
    )]
    TaskEnded,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Node {
    /// Where it takes DICOM associations.
    pub address: SocketAddr,
    /// Where the console listens, if the settings ask for one.
    pub console: Option<SocketAddr>,
    /// While the console has no admin: the link that makes one.
    pub first_admin_link: Option<String>,
    app: Arc<App>,
    running: Running,
    tasks: JoinSet<()>,
    _control: control::Server,
}

impl Node {
    pub async fn start(mut settings: Settings) -> Result<Self, NodeError> {
        control::check_no_node_runs(&settings)?;

        // The listener answers at once, since a large store takes a while to open.
        let (running, stop) = Stop::new();
        let mut tasks = JoinSet::new();
        let reception = start_listening(&mut settings, &mut tasks, stop.clone()).await?;
        let address = settings.node.listen;
        let console = bind_console(&mut settings).await?;

        let opened = open_store(settings.clone()).await;
        reception.end_waiting(opened.as_ref().ok().cloned());
        let app = opened?;

        // No plan is cleared before the models have passed today's check.
        blocking(&app, check_models)
            .await
            .map_err(ControlError::from)?;
        blocking(&app, |app, _| load_models_in_use(app))
            .await
            .map_err(ControlError::from)?;

        let control = control::Server::start(app.clone())
            .map_err(cannot_listen("the control socket".into()))?;
        tasks.spawn(assess_queue(app.clone(), stop.clone()));
        tasks.spawn(check_records_and_send(app.clone(), stop.clone()));
        tasks.spawn(keep_routine(app.clone(), stop.clone()));
        tasks.spawn(watch_inboxes(app.clone(), stop.clone()));
        tasks.spawn(run_jobs(app.clone(), stop.clone()));
        tasks.spawn(announce_alerts(app.clone(), stop.clone()));
        tasks.spawn(follow_settings(app.clone(), stop.clone()));
        let mut first_admin_link = None;
        if let Some(console) = console {
            let token = first_admin::invite(&app).map_err(ControlError::from)?;
            first_admin_link = token.map(|token| console.first_admin_link(&token));
            info!("the console is at {}", console.url());
            tasks.spawn(serve_console(console, app.clone(), stop));
        }

        info!("{} is listening on {address}", settings.node.ae_title);
        Ok(Self {
            address,
            console: settings.web.map(|web| web.listen),
            first_admin_link,
            app,
            running,
            tasks,
            _control: control,
        })
    }

    /// Runs until `until` is ready, and then lets the tasks finish what they have in hand.
    ///
    /// It also stops if any task ends, since a node that only half works is worse than none.
    pub async fn run(mut self, until: impl Future<Output = ()>) -> Result<(), NodeError> {
        let outcome = tokio::select! {
            () = until => Ok(()),
            _ = self.tasks.join_next() => Err(NodeError::TaskEnded),
            failure = wait_for_store_failure(&self.app) => Err(failure.into()),
        };

        drop(self.running);
        let all_ended = async { while self.tasks.join_next().await.is_some() {} };
        let _ = timeout(STOPPING_TIME, all_ended).await;
        info!("stopped");
        outcome
    }
}

/// On a thread of its own, so that the start can be given up while another process holds the store.
async fn open_store(settings: Settings) -> Result<Arc<App>, NodeError> {
    match spawn_blocking(move || control::take_store(&settings)).await {
        Ok(opened) => Ok(Arc::new(opened?)),
        Err(_panic) => Err(NodeError::TaskEnded),
    }
}

/// Starts the DICOM listener as one of `tasks`, and notes its address in the settings.
pub(super) async fn start_listening(
    settings: &mut Settings,
    tasks: &mut JoinSet<()>,
    stop: Stop,
) -> Result<Arc<Reception>, NodeError> {
    let dicom_error = cannot_listen(settings.node.listen.to_string());
    let listener = TcpListener::bind(settings.node.listen)
        .await
        .map_err(&dicom_error)?;
    let tls = settings.node_tls.as_ref().map(TlsFiles::for_listening);
    let tls = tls
        .transpose()
        .map_err(|error| dicom_error(io::Error::other(error)))?;
    // The settings may have asked for port 0, which means any free one.
    settings.node.listen = listener.local_addr().map_err(&dicom_error)?;

    let reception = Arc::new(Reception::new(settings.clone()));
    tasks.spawn(listener::serve(listener, tls, reception.clone(), stop));
    Ok(reception)
}

/// For `map_err`.
pub(super) fn cannot_listen(address: String) -> impl Fn(io::Error) -> NodeError {
    move |error| NodeError::Listen {
        address: address.clone(),
        error,
    }
}

/// Binds the console's port, if there is to be a console, and notes its address in the settings.
async fn bind_console(settings: &mut Settings) -> Result<Option<Console>, NodeError> {
    let Some(web) = &mut settings.web else {
        return Ok(None);
    };
    let console = Console::bind(web)
        .await
        .map_err(cannot_listen(format!("{} for the console", web.listen)))?;
    web.listen = console.address;
    Ok(Some(console))
}

async fn serve_console(console: Console, app: Arc<App>, stop: Stop) {
    if let Err(error) = console.serve(app, stop).await {
        error!("the console failed: {error}");
    }
}

/// With a live model, no report leaves before every record has been checked.
async fn check_records_and_send(app: Arc<App>, stop: Stop) {
    while let Err(error) = blocking(&app, check_records_if_a_model_is_live).await {
        pause_after(error, "check the records", &stop).await;
        if stop.is_requested() {
            return;
        }
    }
    send_outboxes(app, stop).await;
}
