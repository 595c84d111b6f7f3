//! The console's HTTP server.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use axum_server::{Handle, Server};
use hyper_util::rt::TokioTimer;
use tokio::net::TcpListener;

use super::connections::{LimitedAddress, LimitedListener};
use super::routes::router;
use super::state::ConsoleState;
use crate::app::App;
use crate::system::platform::reachable_host;
use crate::system::settings::Web;
use crate::system::stop::Stop;

/// For a connection's first request, and for each one's headers. The TLS handshake has as long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long open requests get to finish when the node stops.
const STOPPING_TIME: Duration = Duration::from_secs(2);

/// A console that has its port, and does not answer yet.
pub struct Console {
    pub address: SocketAddr,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
}

impl Console {
    pub async fn bind(settings: &Web) -> io::Result<Self> {
        let mut tls = None;
        if let Some(files) = &settings.tls {
            let config = files.for_listening().map_err(io::Error::other)?;
            tls = Some(RustlsConfig::from_config(config));
        }

        let listener = TcpListener::bind(settings.listen).await?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            tls,
        })
    }

    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        match self.address {
            any if any.ip().is_unspecified() => {
                format!("{scheme}://{}:{}/", reachable_host(any.ip()), any.port())
            }
            address => format!("{scheme}://{address}/"),
        }
    }

    pub fn first_admin_link(&self, token: &str) -> String {
        format!("{}first-admin?token={token}", self.url())
    }

    /// Answers requests until the stop.
    pub async fn serve(self, app: Arc<App>, stop: Stop) -> io::Result<()> {
        let has_tls = self.tls.is_some();
        let service = router()
            .with_state(Arc::new(ConsoleState::new(app, has_tls)))
            .into_make_service_with_connect_info::<SocketAddr>();

        let handle = Handle::new();
        tokio::spawn(shut_down_on(stop, handle.clone()));
        let listener = LimitedListener {
            listener: self.listener,
            server: handle.clone(),
        };

        let mut server = Server::<LimitedAddress>::from_listener(listener)
            .handle(handle)
            .http1_only()
            .first_request_timeout(REQUEST_TIMEOUT);
        server
            .http_builder()
            .http1()
            .timer(TokioTimer::new())
            .header_read_timeout(REQUEST_TIMEOUT);

        match self.tls {
            Some(tls) => {
                server
                    .acceptor(RustlsAcceptor::new(tls))
                    .serve(service)
                    .await
            }
            None => server.serve(service).await,
        }
    }
}

async fn shut_down_on(stop: Stop, server: Handle<LimitedAddress>) {
    stop.requested().await;
    server.graceful_shutdown(Some(STOPPING_TIME));
}
