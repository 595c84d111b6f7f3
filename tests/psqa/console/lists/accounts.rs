//! Managing accounts, in the console and by command.

use psqa::app::admin::users::{self, ChangeUser, UserAction};
use psqa::store::format::{Key, Role, USERS, User, UserKey};
use serde_json::{Value, json};

use super::visiting::{between, confirm, follow, submit};
use crate::console::Console;
use crate::support::Install;
use crate::support::clinic::{BY, Clinic, refused};
use crate::support::web::Http;

const PAGE: &str = "/admin/accounts";
const ROLE: &str = "/admin/accounts/role";
const CHANGE: &str = "/admin/accounts/change";
const COMPOSED: &str = "Jos\u{e9}";
const DECOMPOSED: &str = "Jose\u{301}";

fn roles(install: &Install) -> Value {
    let accounts = install.list("users list");
    Value::from_iter(
        accounts
            .iter()
            .map(|each| json!([each["name"], each["role"]])),
    )
}

#[test]
fn an_admin_takes_an_account_through_its_whole_life() {
    let console = Console::new();
    let admin = console.as_role("admin");
    let page = || admin.get(PAGE).body;
    let press = |button| submit(&admin, &page(), CHANGE, "\"kim\"", &[("button", button)]);
    let mut kim = Http::new(&console.url, None);

    let added = follow(
        &admin,
        admin.post(PAGE, &[("name", " kim "), ("role", "viewer")]),
    );
    let password = between(&added, "password:\n", "\n");
    assert_eq!(kim.log_in("Kim", password).status, 303);
    assert!(!page().contains(password));

    let twice = follow(
        &admin,
        admin.post(PAGE, &[("name", "KIM"), ("role", "admin")]),
    );
    assert!(twice.contains("already") && twice.contains("value=\"KIM\""));

    let old_page = page();
    assert_eq!(kim.get("/upload").status, 403);
    submit(&admin, &old_page, ROLE, "\"kim\"", &[("role", "physicist")]);
    assert_eq!(kim.get("/upload").status, 200);
    let stale = submit(&admin, &old_page, ROLE, "\"kim\"", &[("role", "admin")]);
    assert!(follow(&admin, stale).contains("changed after you opened"));
    assert_eq!(kim.get(PAGE).status, 403);

    let made = follow(&admin, press("new_token"));
    let token = between(&made, "kim is:\n", "\n");
    let api = |http: &Http| {
        let request = http.client.get(format!("{}/api/plans", http.url));
        http.send(request.bearer_auth(token)).status
    };
    let question = press("revoke_token");
    assert_eq!(api(&kim), 200);
    confirm(&admin, CHANGE, &question);
    assert_eq!(api(&kim), 401);

    let reset = follow(&admin, confirm(&admin, CHANGE, &press("reset_password")));
    assert_eq!(kim.get("/").status, 303);
    assert_eq!(
        kim.log_in("kim", between(&reset, "kim is:\n", "\n")).status,
        303
    );

    confirm(&admin, CHANGE, &press("remove"));
    assert_eq!(roles(&console.install), json!([["admin", "admin"]]));

    let mut entries = console.install.list("audit");
    entries.retain(|entry| entry["subject"] == "kim" && entry["by"] == "admin");
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| &entry["action"])),
        [
            "added account",
            "changed role",
            "issued token",
            "revoked token",
            "set password",
            "removed account"
        ]
    );
}

#[test]
fn the_last_admin_stays_even_if_the_other_goes_while_the_question_is_open() {
    let console = Console::new();
    let (admin, install) = (console.as_role("admin"), &console.install);
    install.run("users remove admin").fails(1, "last admin");
    install
        .run("users role ADMIN viewer")
        .fails(1, "last admin");

    install.run("users add kim").ok();
    install.run("users role kim Admin").ok();
    let page = admin.get(PAGE).body;
    let own = "name=\"row\" value=\"admin\"";
    let leaving = submit(&admin, &page, CHANGE, own, &[("button", "remove")]);
    let stepping_down = submit(&admin, &page, ROLE, own, &[("role", "viewer")]);
    install.run("users role kim physicist").ok();

    for (action, question) in [(CHANGE, leaving), (ROLE, stepping_down)] {
        assert!(follow(&admin, confirm(&admin, action, &question)).contains("last admin"));
    }
    assert_eq!(
        roles(install),
        json!([["admin", "admin"], ["kim", "physicist"]])
    );
}

fn change(clinic: &Clinic, name: &str, action: UserAction) -> Result<(), String> {
    clinic.run(ChangeUser {
        name: name.into(),
        action,
        by: BY.into(),
    })
}

/// As earlier releases stored it: under its name in lower case.
fn store_old_account(clinic: &Clinic, name: &str, role: Role) {
    let user = User {
        name: name.into(),
        role,
        password_hash: String::new(),
        token_hash: None,
        added_at: clinic.now,
    };
    let mut change = clinic.app.store.change();
    let key = UserKey::read(&name.to_lowercase()).unwrap();
    change.put(USERS, key, &user).unwrap();
    change.commit().unwrap();
}

#[test]
fn a_name_is_one_account_in_any_spelling_and_old_twins_keep_their_own_roles() {
    let clinic = Clinic::empty();
    let role_of = |name| Some(users::user(&clinic.app.store, name).unwrap()?.role);
    store_old_account(&clinic, DECOMPOSED, Role::Viewer);

    for spelling in [COMPOSED, "JOSÉ", "Ｊｏｓé", "Jo\u{200b}sé "] {
        let password = "a long password".into();
        let add = UserAction::AddFirstAdmin { password };
        refused(change(&clinic, spelling, add), "already");
    }
    change(&clinic, COMPOSED, UserAction::SetRole(Role::Physicist)).unwrap();
    assert_eq!(clinic.app.store.count(USERS), 1);
    assert_eq!(role_of("Jose"), None);

    store_old_account(&clinic, COMPOSED, Role::Admin);
    assert_eq!(
        [COMPOSED, DECOMPOSED].map(role_of),
        [Role::Admin, Role::Physicist].map(Some)
    );
    change(&clinic, DECOMPOSED, UserAction::Remove).unwrap();
    assert_eq!([COMPOSED, DECOMPOSED].map(role_of), [Some(Role::Admin); 2]);
}
