//! Every GET route of the console and the API, over HTTP, and some searches.

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;
use psqa::system::clock;
use psqa::web::{Access, route_table};
use reqwest::Method;

use crate::filling::{Filled, patient_id};
use crate::support::id;
use crate::support::web::Http;
use crate::table::time_row;

struct Visitor<'a> {
    clinic: &'a Filled,
    http: Http,
    token: String,
    waiting_result: String,
}

pub fn compare(clinics: &[Filled; 2]) -> Result<()> {
    let visitors = [Visitor::of(&clinics[0])?, Visitor::of(&clinics[1])?];
    let mut untimed = Vec::new();
    for route in route_table() {
        if route.method != Method::GET {
            continue;
        }
        let is_api = matches!(route.access, Access::Token(_));
        if visitors[0].status_of(route.path, is_api) == 200 {
            time_page(route.path, is_api, &visitors);
        } else {
            untimed.push(route.path);
        }
    }
    for path in searches() {
        time_page(&path, false, &visitors);
    }
    eprintln!(
        "these clinics have nothing to show at {}",
        untimed.join(", ")
    );
    Ok(())
}

fn time_page(path: &str, is_api: bool, visitors: &[Visitor; 2]) {
    time_row(&format!("`{path}`"), visitors, |visitor, _| {
        assert_eq!(visitor.status_of(path, is_api), 200, "{path}");
    });
}

fn searches() -> Vec<String> {
    let days_ago = |days| clock::now().date_naive() - TimeDelta::days(days);
    let a_week = format!("from={}&to={}", days_ago(30), days_ago(24));
    let patient = patient_id(100);
    vec![
        "/?view=to_measure".into(),
        "/?view=failed".into(),
        "/?search=muller".into(),
        format!("/?search={patient}"),
        format!("/?search=lung+{patient}"),
        format!("/?machine=TrueBeam1&{a_week}"),
        format!("/?to={}", days_ago(7)),
        format!("/admin/audit?by=Smith&{a_week}"),
        format!("/admin/audit?about={patient}"),
        format!("/period?from={}", days_ago(30)),
    ]
}

impl<'a> Visitor<'a> {
    /// An admin, in a clinic whose node runs.
    fn of(clinic: &'a Filled) -> Result<Self> {
        let install = &clinic.install;
        let log = install.read("node.log");
        let (_, rest) = log.split_once("console is at ").context("no console")?;
        let mut http = Http::new(rest.lines().next().unwrap_or_default(), None);
        let password = install.run("users add admin --role admin").ok();
        ensure!(http.log_in("admin", password.trim()).status == 303);

        let today = clock::now().date_naive();
        let header = "patient_id,plan_label,date,device,criterion,gpr";
        install.write(
            "sheet.csv",
            format!("{header}\nNobody,Lung,{today},SimArray,3%/2mm,99\n"),
        );
        install.run("measurements import sheet.csv");
        let waiting = install.list("measurements waiting");
        Ok(Self {
            clinic,
            http,
            token: install.run("users token admin").ok().trim().into(),
            waiting_result: id(waiting.first().context("no result waits")?).into(),
        })
    }

    fn status_of(&self, route: &str, is_api: bool) -> u16 {
        let [plan, other_plan] = self.clinic.real_plans;
        let id = if route.contains("/models/") {
            self.clinic.model.to_string()
        } else if route.contains("/waiting/") {
            self.waiting_result.clone()
        } else {
            plan.to_string()
        };
        let mut path = route.replace("{id}", &id);
        if route.ends_with("/compare") {
            path += &format!("?with={other_plan}");
        } else if route.contains("{id}/check") {
            path += "?number=1";
        }

        let mut request = self.http.client.get(format!("{}{path}", self.http.url));
        if is_api {
            request = request.bearer_auth(&self.token);
        }
        self.http.send(request).status
    }
}
