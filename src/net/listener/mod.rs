//! Listens for C-STORE and C-ECHO. It answers Success for a plan only after its host has saved it.
//!
//! This file accepts connections, `connection` serves each of them, and `room` bounds their memory.

mod connection;
mod host;
mod room;

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::warn;

use crate::system::open_files::ConnectionLimits;
use crate::system::stop::Stop;
use connection::{Eviction, Shared};
use room::Room;

pub use host::{Door, Host, NotSaved, Origin};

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
    let limits = ConnectionLimits::of_this_process();
    let shared = Arc::new(Shared {
        tls,
        host,
        stop,
        association_slots: Semaphore::new(limits.associations),
        room: Room::new(),
    });
    let mut strangers = Strangers::default();
    let mut connections = JoinSet::new();

    // One more, so that a newcomer can take the oldest stranger's place.
    let most_open = limits.associations + limits.strangers + 1;

    loop {
        let next = accept_within(most_open, &listener, &mut connections);
        let Some(accepted) = shared.stop.unless_stopped(next).await else {
            break;
        };
        match accepted {
            Ok((socket, address)) => {
                let eviction = strangers.admit(limits.strangers);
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

/// A connection that is being refused or closed still has its socket, so all of them count.
async fn accept_within(
    most_open: usize,
    listener: &TcpListener,
    connections: &mut JoinSet<()>,
) -> io::Result<(TcpStream, SocketAddr)> {
    // Forget the connections that have ended.
    while connections.try_join_next().is_some() {}
    if connections.len() >= most_open {
        connections.join_next().await;
    }
    listener.accept().await
}

/// The connections that have not yet said who they are, oldest first. Past their limit the
/// oldest is closed, so that silent connections cannot keep a real sender out.
///
/// Nothing is ever sent on these channels. Dropping our end closes the connection, and a connection
/// drops its end once it has spoken.
#[derive(Default)]
struct Strangers(VecDeque<oneshot::Sender<()>>);

impl Strangers {
    fn admit(&mut self, most: usize) -> Eviction {
        self.0.retain(|stranger| !stranger.is_closed());
        while self.0.len() >= most {
            self.0.pop_front();
        }

        let (stranger, eviction) = oneshot::channel();
        self.0.push_back(stranger);
        eviction
    }
}
