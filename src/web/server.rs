//! The console's listener. Its connections are limited, since it shares the process's open files with DICOM.

use std::future::Ready;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::Accept;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::TokioTimer;
use tokio::net::TcpStream;

use super::logins::Logins;
use super::{App, routes};
use crate::app::Ops;
use crate::system::settings::Web;
use crate::system::stop::Stop;

const MAX_CONNECTIONS: usize = 256;
/// For a connection's first request, and for each one's headers. The TLS handshake has as long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Console {
    pub address: SocketAddr,
    listener: std::net::TcpListener,
    tls: Option<RustlsConfig>,
}

#[derive(Clone)]
struct WithinLimit(Handle<SocketAddr>);

impl<S> Accept<TcpStream, S> for WithinLimit {
    type Stream = TcpStream;
    type Service = S;
    type Future = Ready<io::Result<(TcpStream, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let has_room = self.0.connection_count() <= MAX_CONNECTIONS;
        std::future::ready(
            has_room
                .then_some((stream, service))
                .ok_or(io::ErrorKind::ConnectionRefused.into()),
        )
    }
}

impl Console {
    pub async fn bind(settings: &Web) -> io::Result<Self> {
        let tls = settings
            .tls
            .as_ref()
            .map(|tls| tls.for_listening())
            .transpose()
            .map_err(io::Error::other)?;
        let listener = tokio::net::TcpListener::bind(settings.listen)
            .await?
            .into_std()?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            tls: tls.map(RustlsConfig::from_config),
        })
    }

    pub fn url(&self) -> String {
        format!(
            "{}://{}/",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    pub async fn serve(self, ops: Arc<Ops>, stop: Stop) -> io::Result<()> {
        let app = Arc::new(App {
            ops,
            logins: Logins::default(),
            has_tls: self.tls.is_some(),
        });
        let (service, handle) = (
            routes()
                .with_state(app)
                .into_make_service_with_connect_info::<SocketAddr>(),
            Handle::new(),
        );
        let (stopper, within_limit) = (handle.clone(), WithinLimit(handle.clone()));
        tokio::spawn(async move {
            stop.requested().await;
            stopper.graceful_shutdown(Some(Duration::from_secs(2)));
        });
        let mut server = axum_server::from_tcp(self.listener)?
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
                    .acceptor(RustlsAcceptor::new(tls).acceptor(within_limit))
                    .serve(service)
                    .await
            }
            None => server.acceptor(within_limit).serve(service).await,
        }
    }
}
