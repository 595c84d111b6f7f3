//! Who may use which route. One test holds the route table to rules that are written down here, and
//! the others hold a running node to the table. So a new route is tested as soon as it exists.

use std::collections::BTreeSet;

use axum::http::Method;
use psqa::store::format::Role;
use psqa::web::{Access, Route, route_table};
use reqwest::RequestBuilder;

use super::{Console, plan};
use crate::support::web::{Http, Reply};

const ROLES: [Role; 3] = [Role::Viewer, Role::Physicist, Role::Admin];
/// The node in these tests has no model.
const UNKNOWN_MODEL: &str = "0123456789ab";
/// Enough for several forms to change something, if they were let through.
const FIELDS: [(&str, &str); 2] = [("why", "Because"), ("machine", "TrueBeam1")];
/// How the paths start that are for admins alone.
const FOR_ADMINS: [&str; 7] = [
    "/admin",
    "/api/node",
    "/api/audit",
    "/settings/senders",
    "/settings/destinations",
    "/settings/archives",
    "/settings/inboxes",
];

fn name(route: &Route) -> String {
    format!("{} {}", route.method, route.path)
}

/// None if the route is open.
fn least_role(route: &Route) -> Option<Role> {
    match route.access {
        Access::Open => None,
        Access::Login(role) | Access::Token(role) => Some(role),
    }
}

#[test]
fn the_route_table_opens_only_what_it_should() {
    let routes = route_table();
    let open: BTreeSet<String> = routes
        .iter()
        .filter(|route| route.access == Access::Open)
        .map(name)
        .collect();
    let expected = [
        "GET /login",
        "POST /login",
        "POST /logout",
        "GET /first-admin",
        "POST /first-admin",
        "GET /healthz",
        "GET /metrics",
        "GET /console.css",
        "GET /console.js",
    ];
    assert_eq!(open, expected.map(String::from).into());

    for route in &routes {
        let path = route.path;
        let is_about_own_account =
            ["/login", "/logout", "/account", "/first-admin"].contains(&path);
        let is_a_change = route.method != Method::GET && !is_about_own_account;
        if is_a_change || path.starts_with("/upload") {
            assert!(
                least_role(route) >= Some(Role::Physicist),
                "{}",
                name(route)
            );
        }
        if FOR_ADMINS.iter().any(|start| path.starts_with(start)) {
            assert_eq!(least_role(route), Some(Role::Admin), "{}", name(route));
        }
        let takes_a_token = matches!(route.access, Access::Token(_));
        assert_eq!(takes_a_token, path.starts_with("/api/"), "{}", name(route));
    }

    // Nor may it ask too much, or leave out the routes that the rules above name.
    for (expected, role) in [
        ("GET /", Role::Viewer),
        ("GET /plans/{id}", Role::Viewer),
        ("GET /plans/{id}/report.pdf", Role::Viewer),
        ("GET /models", Role::Viewer),
        ("GET /account", Role::Viewer),
        ("GET /upload", Role::Physicist),
        ("POST /jobs/train", Role::Physicist),
        ("POST /settings/machines/edit", Role::Physicist),
        ("GET /admin", Role::Admin),
        ("GET /admin/audit", Role::Admin),
        ("GET /api/node", Role::Admin),
        ("GET /api/audit", Role::Admin),
    ] {
        let route = routes.iter().find(|route| name(route) == expected);
        assert_eq!(route.and_then(least_role), Some(role), "{expected}");
    }
}

/// An account with both kinds of credentials.
struct User {
    role: Role,
    logged_in: Http,
    token: String,
}

/// A node with one plan and a user of each role.
struct Scene {
    nobody: Http,
    users: [User; 3],
    plan_id: String,
    console: Console,
}

impl Scene {
    fn new() -> Self {
        let console = Console::new();
        let plan_id = console.send(&plan("P-1", "Prostate"));
        let users = ROLES.map(|role| {
            let logged_in = console.as_role(role.as_str());
            let token = console
                .install
                .run(&format!("users token {}", role.as_str()))
                .ok();
            User {
                role,
                logged_in,
                token: token.trim().into(),
            }
        });
        Self {
            nobody: Http::new(&console.url, None),
            users,
            plan_id,
            console,
        }
    }

    fn path(&self, route: &Route) -> String {
        let id = if route.path.contains("/plans/") {
            &self.plan_id
        } else {
            UNKNOWN_MODEL
        };
        route.path.replace("{id}", id)
    }

    fn request(&self, http: &Http, route: &Route) -> RequestBuilder {
        let path = self.path(route);
        match route.method {
            Method::GET => http.client.get(format!("{}{path}", http.url)),
            Method::POST => http.form(&path, &FIELDS),
            _ => panic!("these tests cannot try {}", name(route)),
        }
    }

    fn ask_as(&self, http: &Http, route: &Route) -> Reply {
        http.send(self.request(http, route))
    }

    fn ask_with_token(&self, user: &User, route: &Route) -> Reply {
        let request = self.request(&self.nobody, route).bearer_auth(&user.token);
        self.nobody.send(request)
    }

    /// With the kind of credentials that the route takes.
    fn ask(&self, user: &User, route: &Route) -> Reply {
        match route.access {
            Access::Token(_) => self.ask_with_token(user, route),
            Access::Open | Access::Login(_) => self.ask_as(&user.logged_in, route),
        }
    }

    /// With a token where the route takes a login, and the other way round.
    fn ask_with_the_wrong_kind(&self, user: &User, route: &Route) -> Reply {
        match route.access {
            Access::Token(_) => self.ask_as(&user.logged_in, route),
            Access::Open | Access::Login(_) => self.ask_with_token(user, route),
        }
    }
}

fn leads_to_login(reply: &Reply) -> bool {
    let location = || reply.headers["location"].to_str().unwrap();
    reply.status == 303 && location().starts_with("/login")
}

/// A page leads to the login. A form, the API and the parts that a script fetches get a 401.
#[track_caller]
fn assert_asks_for_credentials(route: &Route, reply: &Reply) {
    let may_be_a_page = matches!(route.access, Access::Login(_)) && route.method == Method::GET;
    assert!(
        reply.status == 401 || (may_be_a_page && leads_to_login(reply)),
        "{}: {reply:?}",
        name(route)
    );
}

/// The route's own code has answered, though it may have found the request lacking.
fn is_admitted(route: &Route, reply: &Reply) -> bool {
    let lacks_its_subject = route.path.contains("{id}") && !route.path.contains("/plans/{id}")
        || route.path.ends_with("/qa-report.pdf")
        || route.path.ends_with("/edit")
        || route.path.ends_with("/remove");
    let expected: &[u16] = match (route.path, &route.method) {
        // These two ask for credentials of their own.
        ("/login", &Method::POST) => &[401],
        ("/first-admin", _) => &[403],
        // A form leads on to a question or a page, unless one of its fields is missing.
        (_, &Method::POST) if lacks_its_subject => &[200, 303, 400, 404, 410],
        (_, &Method::POST) => &[200, 303, 400],
        _ if lacks_its_subject => &[200, 303, 400, 404, 410],
        _ => &[200],
    };
    expected.contains(&reply.status) && leads_to_login(reply) == (route.path == "/logout")
}

#[test]
fn each_route_refuses_strangers_lower_roles_and_forged_forms() {
    let scene = Scene::new();
    let [_, _, admin] = &scene.users;
    let audit = scene.console.install.list("audit");

    for route in &route_table() {
        let Some(least_role) = least_role(route) else {
            continue;
        };
        assert_asks_for_credentials(route, &scene.ask_as(&scene.nobody, route));
        assert_asks_for_credentials(route, &scene.ask_with_the_wrong_kind(admin, route));
        for user in scene.users.iter().filter(|user| user.role < least_role) {
            let status = scene.ask(user, route).status;
            assert_eq!(status, 403, "{} as {:?}", name(route), user.role);
        }

        if route.method == Method::POST {
            let http = &admin.logged_in;
            let url = format!("{}{}", http.url, scene.path(route));
            let without_form_token = http.client.post(url).form(&FIELDS);
            let from_elsewhere = scene
                .request(http, route)
                .header("sec-fetch-site", "cross-site");
            for forged in [without_form_token, from_elsewhere] {
                assert_eq!(http.send(forged).status, 403, "{}", name(route));
            }
        }
    }
    assert_eq!(scene.console.install.list("audit"), audit);
}

#[test]
fn each_route_admits_its_role_and_those_above_it() {
    let scene = Scene::new();
    let mut turned_away = Vec::new();
    for route in &route_table() {
        let replies = match least_role(route) {
            None => vec![scene.ask_as(&scene.nobody, route)],
            Some(least_role) => {
                let admitted = scene.users.iter().filter(|user| user.role >= least_role);
                admitted.map(|user| scene.ask(user, route)).collect()
            }
        };
        for reply in replies.iter().filter(|reply| !is_admitted(route, reply)) {
            turned_away.push(format!("{}: {}", name(route), reply.status));
        }
    }
    assert!(turned_away.is_empty(), "{turned_away:#?}");
}
