//! Adding, changing and removing accounts.

use std::collections::HashSet;

use maud::{Markup, html};
use serde::Deserialize;

use super::frame::{ACCOUNTS, admin_page, or_back};
use crate::app::admin::users::{
    Account, ChangeUser, ListUsers, UserAction, new_token, random_password,
};
use crate::store::format::{Role, UserKey};
use crate::web::parts::{Fields, Question, Tone, check_seen, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::{Outcome, Visit};
use crate::words::count;

pub const ROLE: &str = "/admin/accounts/role";
pub const CHANGE: &str = "/admin/accounts/change";

const COLUMNS: [&str; 5] = ["Name", "Role", "Added", "API token", "Account"];

/// A button in an account's row.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    ResetPassword,
    NewToken,
    RevokeToken,
    Remove,
}

pub fn page(visit: &Visit) -> Answer {
    let accounts = visit.run(ListUsers)?;
    let is_admin = |account: &&Account| account.role == Role::Admin;
    let admins = accounts.iter().filter(is_admin).count();
    let rows = html! {
        @for account in &accounts { (row(visit, account, is_admin(&account) && admins == 1)) }
    };

    let fields = Fields::new(visit, ACCOUNTS);
    let new_account = html! {
        (fields.text("Name", "name", "").required())
        (fields.select("Role", "role", Role::Viewer.as_str(), roles()))
        button.primary { "Add the account" }
    };
    let content = html! {
        (accounts_status(&accounts, admins))
        div #accounts { (table(&COLUMNS, rows)) }
        h2 { "Add an account" }
        (fields.form(new_account))
        p.small { "It gets a random password, which its owner can change." }
        dl {
            dt { "viewer" } dd { "Sees plans, reports and models." }
            dt { "physicist" } dd { "Also enters results, reviews plans, and runs the models." }
            dt { "admin" } dd { "Also sets up peers and accounts, and reads the audit log." }
        }
    };
    admin_page(visit, "Accounts", content)
}

fn roles() -> [(&'static str, &'static str); 3] {
    Role::ALL.map(|role| (role.as_str(), role.as_str()))
}

fn accounts_status(accounts: &[Account], admins: usize) -> Markup {
    let headline = format!(
        "{}, with {}",
        count(accounts.len(), "account", "accounts"),
        count(admins, "admin", "admins")
    );
    if let Some(name) = name_of_two_accounts(accounts) {
        let detail = html! {
            "Two accounts are named " (name) ", in spellings that look alike. Remove the one that \
             is not used."
        };
        status(Tone::Attention, &headline, detail)
    } else if admins == 1 {
        let detail = html! { "Add a second admin, who can reset your password if you forget it." };
        status(Tone::Attention, &headline, detail)
    } else {
        status(Tone::Neutral, &headline, html! {})
    }
}

/// Earlier releases allowed that.
fn name_of_two_accounts(accounts: &[Account]) -> Option<&str> {
    let mut keys = HashSet::new();
    let mut names = accounts.iter().map(|account| account.name.as_str());
    names.find(|name| !keys.insert(UserKey::of(name)))
}

fn row(visit: &Visit, account: &Account, is_last_admin: bool) -> Markup {
    let is_own = account.name == visit.user.name;
    let role = Fields::of_row(visit, ROLE, &account.name);
    let role_fields = html! {
        (role.seen(account))
        select name="role" aria-label={"Role of " (account.name)} {
            @for (value, words) in roles() {
                option value=(value) selected[value == account.role.as_str()] { (words) }
            }
        }
        button { "Change" }
    };
    let change = Fields::of_row(visit, CHANGE, &account.name);
    let buttons = |buttons: Markup| change.form(html! { (change.seen(account)) (buttons) });
    let token_buttons = html! {
        @if account.has_token {
            button name="button" value="new_token" { "Replace" }
            button name="button" value="revoke_token" { "Revoke" }
        } @else {
            button name="button" value="new_token" { "Make one" }
        }
    };
    let account_buttons = html! {
        // A reset would end the admin's own login before the new password is shown.
        @if is_own {
            a href="/account" { "Change your password" }
        } @else {
            button name="button" value="reset_password" { "Reset password" }
        }
        @if !is_last_admin { button name="button" value="remove" { "Remove" } }
    };

    html! {
        tr {
            td { strong { (account.name) } @if is_own { span.quiet { " (you)" } } }
            td {
                @if is_last_admin { "admin " span.quiet { "(the only one)" } }
                @else { (role.form(role_fields)) }
            }
            td.nowrap { (account.added_at.date_naive()) }
            td { (buttons(token_buttons)) }
            td { (buttons(account_buttons)) }
        }
    }
}

pub fn add(visit: &Visit) -> Answer {
    visit.then_show(ACCOUNTS, add_account(visit))
}

fn add_account(visit: &Visit) -> Outcome {
    let name = visit.form.text("name");
    let role = chosen_role(visit)?;
    let password = random_password();
    let lines = password_lines(&format!("Added {name}, with this password:"), &password);
    run(visit, &name, UserAction::Add { role, password })?;
    Ok(lines)
}

fn password_lines(heading: &str, password: &str) -> Vec<String> {
    let advice = "It is shown only once. Its owner can change it after logging in.";
    [heading, password, advice].map(String::from).into()
}

fn chosen_role(visit: &Visit) -> Result<Role, Problem> {
    let role = visit.form.choice("role")?;
    role.ok_or_else(|| Problem::bad_request("choose a role"))
}

fn run(visit: &Visit, name: &str, action: UserAction) -> Result<(), Problem> {
    visit.run(ChangeUser {
        name: name.into(),
        action,
        by: visit.by(),
    })
}

/// The account of the form's row, if it is still as the page showed it.
fn account_as_seen(visit: &Visit) -> Result<Account, Problem> {
    let name = visit.form.as_typed("row");
    let mut accounts = visit.run(ListUsers)?.into_iter();
    let Some(account) = accounts.find(|account| account.name == name) else {
        return Err(Problem::bad_request("that account has been removed"));
    };
    check_seen(visit, &account)?;
    Ok(account)
}

pub fn change_role(visit: &Visit) -> Answer {
    or_back(visit, ACCOUNTS, try_to_change_role(visit))
}

fn try_to_change_role(visit: &Visit) -> Answer {
    let Account { name, .. } = account_as_seen(visit)?;
    let role = chosen_role(visit)?;
    let steps_down = name == visit.user.name && role < Role::Admin;
    if steps_down {
        let question = Question {
            title: "Give up being an admin?",
            consequences: html! {
                p { "You become a " (role.as_str()) ". Only another admin can undo that." }
            },
            button: "Change my role",
            back: ACCOUNTS,
        };
        if let Some(page) = question.unless_confirmed(visit)? {
            return Ok(page);
        }
    }

    run(visit, &name, UserAction::SetRole(role))?;
    let line = format!("The role of {name} is {}.", role.as_str());
    visit.then_show(if steps_down { "/" } else { ACCOUNTS }, Ok(vec![line]))
}

pub fn change(visit: &Visit) -> Answer {
    or_back(visit, ACCOUNTS, try_to_change(visit))
}

fn try_to_change(visit: &Visit) -> Answer {
    let account = account_as_seen(visit)?;
    let Some(button) = visit.form.choice("button")? else {
        return Err(Problem::bad_request("press one of the account's buttons"));
    };
    let is_own = account.name == visit.user.name;
    if is_own && button == Button::ResetPassword {
        return Err(Problem::bad_request(
            "change your own password on your account's page",
        ));
    }
    if let Some(question) = question(button, &account, is_own)
        && let Some(page) = question.unless_confirmed(visit)?
    {
        return Ok(page);
    }

    let name = &account.name;
    let (action, lines) = match button {
        Button::ResetPassword => {
            let password = random_password();
            let lines = password_lines(&format!("The new password of {name} is:"), &password);
            (UserAction::SetPassword(password), lines)
        }
        Button::NewToken => {
            let (token, action) = new_token();
            let heading = format!("The API token of {name} is:");
            (
                action,
                vec![heading, token, "It is shown only once.".into()],
            )
        }
        Button::RevokeToken => {
            let line = format!("The API token of {name} is revoked.");
            (UserAction::RevokeToken, vec![line])
        }
        Button::Remove => (UserAction::Remove, vec![format!("Removed {name}.")]),
    };
    run(visit, name, action)?;
    visit.then_show(ACCOUNTS, Ok(lines))
}

/// None if nothing is lost by it.
fn question(button: Button, account: &Account, is_own: bool) -> Option<Question<'static>> {
    let name = html! { strong { (account.name) } };
    let token_ends = html! {
        @if account.has_token {
            p { "Programs that use the API token of " (name) " are shut out." }
        }
    };
    let (title, button, consequences) = match button {
        Button::NewToken if !account.has_token => return None,
        Button::NewToken => ("Replace this token?", "Replace the token", token_ends),
        Button::RevokeToken => ("Revoke this token?", "Revoke the token", token_ends),
        Button::ResetPassword => (
            "Reset this password?",
            "Reset the password",
            html! {
                p { (name) " is logged out, and gets a random password for you to pass on." }
                (token_ends)
            },
        ),
        Button::Remove => (
            "Remove this account?",
            "Remove the account",
            html! {
                p { (name) " is logged out for good. What they did stays in the audit log." }
                @if is_own { p { strong { "This is your own account." } } }
                (token_ends)
            },
        ),
    };
    Some(Question {
        title,
        consequences,
        button,
        back: ACCOUNTS,
    })
}
