//! The audit log's filters, its links, and its entries for logins.

use std::net::Ipv4Addr;

use chrono::TimeDelta;
use psqa::app::admin::audit_log::{AuditPage, ListAudit, note_lock_out, note_login};
use psqa::app::admin::users::{self, ChangeUser, UserAction};
use psqa::domain::time::Days;
use psqa::store::format::{AuditEntry, Role, User};

use super::visiting::between;
use crate::console::{Console, plan};
use crate::support::clinic::{BY, Clinic};
use crate::support::web::Http;

fn add_account(clinic: &Clinic, name: &str) -> User {
    let action = UserAction::Add {
        role: Role::Viewer,
        password: "a long password".into(),
    };
    let (name, by) = (name.to_string(), BY.into());
    clinic
        .run(ChangeUser {
            name: name.clone(),
            action,
            by,
        })
        .unwrap();
    users::user(&clinic.app.store, &name).unwrap().unwrap()
}

/// The entries on all pages, oldest first.
fn found(clinic: &Clinic, mut query: AuditPage) -> Vec<AuditEntry> {
    let mut entries = Vec::new();
    loop {
        let page = clinic.run(query.clone()).unwrap();
        entries.extend(page.entries);
        if page.older.is_none() {
            entries.reverse();
            return entries;
        }
        query.before = page.older;
    }
}

#[test]
fn filters_and_pages_give_the_same_as_reading_the_whole_log() {
    let mut clinic = Clinic::empty();
    let people = ["Kim", "Kimberly"].map(|name| add_account(&clinic, name));
    let first_day = clinic.now.date_naive();
    for number in 0..450 {
        clinic.wait(TimeDelta::hours(5));
        let person = &people[usize::from(number % 3 == 0)];
        note_login(&clinic.app, person, Ipv4Addr::LOCALHOST.into(), clinic.now);
    }
    let all = clinic.run(ListAudit::default()).unwrap();
    assert_eq!(all.len(), 452);

    let spring = Days {
        from: Some(first_day + TimeDelta::days(10)),
        to: Some(first_day + TimeDelta::days(70)),
    };
    for by in [None, Some("Kim"), Some(BY)] {
        for action in [None, Some("logged in"), Some("added account")] {
            for days in [Days::default(), spring] {
                let mut expected = all.clone();
                expected.retain(|entry| {
                    by.is_none_or(|by| by == entry.by)
                        && action.is_none_or(|action| action == entry.action)
                        && days.contains(entry.at.date_naive())
                });
                let query = AuditPage {
                    by: by.map(String::from),
                    action: action.map(String::from),
                    days,
                    ..AuditPage::default()
                };
                assert_eq!(found(&clinic, query), expected);
            }
        }
    }
}

#[test]
fn results_for_several_plans_are_entered_under_each() {
    let mut clinic = Clinic::empty();
    for plan in clinic.send_and_measure(2) {
        let query = AuditPage {
            about: Some(plan.identity.patient_id.clone()),
            ..AuditPage::default()
        };
        let entries = found(&clinic, query);
        assert_eq!(entries.len(), 1, "{entries:?}");
        assert_eq!(entries[0].action, "imported measurements");
        assert_eq!(
            entries[0].subject,
            clinic.show(&plan).summary.id.to_string()
        );
    }
}

#[test]
fn strangers_add_one_entry_a_day_for_an_account_and_one_for_all_other_names() {
    let mut clinic = Clinic::empty();
    add_account(&clinic, "Kim");
    for hour in 0..30 {
        for name in ["kim", " KIM", &format!("hunter{hour}")] {
            let from = Ipv4Addr::new(127, 0, 0, hour);
            note_lock_out(&clinic.app, name, from.into(), clinic.now);
        }
        clinic.wait(TimeDelta::hours(1));
    }

    let entries = clinic.run(ListAudit::default()).unwrap();
    let subjects = entries[1..].iter().map(|entry| entry.subject.as_str());
    assert_eq!(Vec::from_iter(subjects), ["Kim", "", "Kim", ""]);
    assert!(!format!("{entries:?}").contains("hunter"));
}

#[test]
fn the_page_links_a_plan_with_its_patient_and_shows_logins_and_lock_outs() {
    let console = Console::new();
    let admin = console.as_role("admin");
    let ids = ["P-1", "P-2"].map(|patient| console.send(&plan(patient, "Lung")));
    for id in &ids {
        let line = format!("plans sign-off {id} --by Kim --why Abandoned");
        console.install.run(&line).ok();
    }
    let mut stranger = Http::new(&console.url, None);
    for _ in 0..7 {
        stranger.log_in("my-secret", "wrong");
    }

    let rows = |query: &str| {
        let page = admin.get(&format!("/admin/audit?{query}")).body;
        between(&page, "<tbody>", "</tbody>").to_string()
    };
    let of_one = rows("about=p-2&by=kim");
    assert!(of_one.contains(&format!("/plans/{}", ids[1])) && of_one.contains("P-2"));
    assert_eq!(of_one.matches("<tr>").count(), 1);
    assert!(rows("action=logged+in").contains("127.0.0.1"));
    assert_eq!(rows("action=locked+out").matches("<tr>").count(), 1);
    assert!(!rows("").contains("my-secret"));

    let backwards = admin.get("/admin/audit?about=Lung&from=2024-02-02&to=2024-02-01");
    assert!(backwards.body.contains("before the first") && backwards.body.contains("\"Lung\""));
}
