//! A route: one method on one path, with who may use it. None can be made without saying that.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::handler::Handler as AxumHandler;
use axum::http::Method;
use axum::routing::{MethodRouter, get, post};

use super::form::MAX_UPLOAD_BYTES;
use super::gate::{Gate, Handler, Kind};
use super::state::ConsoleState;
use crate::store::format::Role;

/// Who may use a route. A role admits the roles above it too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Anyone, so it shows no patient data.
    Open,
    /// Someone who has logged in to the console.
    Login(Role),
    /// The bearer of an API token.
    Token(Role),
}

/// One method on one path.
pub struct Route {
    pub path: &'static str,
    pub method: Method,
    pub access: Access,
    pub(super) service: MethodRouter<Arc<ConsoleState>>,
}

impl Route {
    pub fn with_room_for_a_file(self) -> Self {
        self.with_room_for(MAX_UPLOAD_BYTES)
    }

    pub fn with_room_for(mut self, bytes: usize) -> Self {
        self.service = self.service.layer(DefaultBodyLimit::max(bytes));
        self
    }
}

pub fn open_get<T: 'static>(
    path: &'static str,
    handler: impl AxumHandler<T, Arc<ConsoleState>>,
) -> Route {
    Route {
        path,
        method: Method::GET,
        access: Access::Open,
        service: get(handler),
    }
}

pub fn open_post<T: 'static>(
    path: &'static str,
    handler: impl AxumHandler<T, Arc<ConsoleState>>,
) -> Route {
    Route {
        path,
        method: Method::POST,
        access: Access::Open,
        service: post(handler),
    }
}

pub fn page(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Page, path, role, handler)
}

pub fn refresh(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Refresh, path, role, handler)
}

pub fn action(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Action, path, role, handler)
}

pub fn api(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Api, path, role, handler)
}

fn guarded(kind: Kind, path: &'static str, role: Role, handler: Handler) -> Route {
    let gate = Gate {
        kind,
        role,
        handler,
    };
    let answer = move |State(state), request| gate.answer(state, request);

    let (method, service) = match kind {
        Kind::Action => (Method::POST, post(answer)),
        Kind::Page | Kind::Refresh | Kind::Api => (Method::GET, get(answer)),
    };
    let access = match kind {
        Kind::Api => Access::Token(role),
        Kind::Page | Kind::Refresh | Kind::Action => Access::Login(role),
    };
    Route {
        path,
        method,
        access,
        service,
    }
}
