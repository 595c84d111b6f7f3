//! Accepts the console's connections, and closes those that are one too many. That happens before
//! the next is accepted, so that not even a flood takes more open files than the console's share.

use std::io;
use std::net::SocketAddr;

use axum::extract::connect_info::Connected;
use axum_server::{AddrListener, Address, Handle};
use tokio::net::{TcpListener, TcpStream};

use crate::system::open_files::ConnectionLimits;

pub struct LimitedListener {
    pub listener: TcpListener,
    /// It counts the open connections.
    pub server: Handle<LimitedAddress>,
}

/// axum-server chooses its listener by the type of the address.
#[derive(Clone)]
pub struct LimitedAddress(SocketAddr);

impl Address for LimitedAddress {
    type Stream = TcpStream;
    type Listener = LimitedListener;
}

impl Connected<LimitedAddress> for SocketAddr {
    fn connect_info(address: LimitedAddress) -> Self {
        address.0
    }
}

impl AddrListener<TcpStream, LimitedAddress> for LimitedListener {
    /// The console binds its port itself, before the store is open.
    async fn bind_to(_: LimitedAddress) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    async fn accept_stream(&self) -> io::Result<(TcpStream, LimitedAddress)> {
        loop {
            let (stream, address) = self.listener.accept().await?;
            if self.server.connection_count() < ConnectionLimits::of_this_process().console {
                return Ok((stream, LimitedAddress(address)));
            }
        }
    }

    fn get_local_addr(&self) -> io::Result<LimitedAddress> {
        self.listener.local_addr().map(LimitedAddress)
    }
}
