//! Listens for C-STORE and C-ECHO. It answers Success for a plan only after its host has saved it.
//!
//! This file accepts connections, and `connection` serves each of them.

mod connection;
mod host;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::warn;

use crate::system::stop::Stop;
use connection::{Eviction, MAX_ASSOCIATIONS, Shared};

pub use host::{Door, Host, NotSaved, Origin};

const MAX_STRANGERS: usize = 256;
/// How long an object in flight may still take once the node is stopping.
const FINISHING_TIME: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Runs until `stop`.
pub async fn serve<H: Host>(
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    host: Arc<H>,
    stop: Stop,
) {
    let shared = Arc::new(Shared {
        tls,
        host,
        stop,
        association_slots: Semaphore::new(MAX_ASSOCIATIONS),
    });
    let mut strangers = Strangers::default();
    let mut connections = JoinSet::new();

    while let Some(accepted) = shared.stop.unless_stopped(listener.accept()).await {
        // Forget the connections that have ended.
        while connections.try_join_next().is_some() {}

        match accepted {
            Ok((socket, address)) => {
                let eviction = strangers.admit();
                connections.spawn(connection::serve(socket, address, eviction, shared.clone()));
            }
            Err(error) => {
                warn!("cannot accept a connection: {error}");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }

    // Take no more connections, close the strangers, and let open associations finish.
    drop(listener);
    drop(strangers);
    let all_ended = async { while connections.join_next().await.is_some() {} };
    let _ = timeout(FINISHING_TIME, all_ended).await;
}

/// The connections that have not yet said who they are, oldest first. Past [`MAX_STRANGERS`] the
/// oldest is closed, so that silent connections cannot keep a real sender out.
///
/// Nothing is ever sent on these channels. Dropping our end closes the connection, and a connection
/// drops its end once it has spoken.
#[derive(Default)]
struct Strangers(VecDeque<oneshot::Sender<()>>);

impl Strangers {
    fn admit(&mut self) -> Eviction {
        self.0.retain(|stranger| !stranger.is_closed());
        while self.0.len() >= MAX_STRANGERS {
            self.0.pop_front();
        }

        let (stranger, eviction) = oneshot::channel();
        self.0.push_back(stranger);
        eviction
    }
}
