//! Puts a period together, machine by machine.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::happenings::happenings_on;
use super::measured::{MeasuredPlan, control_charts, plans_with_results_in};
use super::received::received_plan;
use crate::app::base::{App, Op, Result};
use crate::app::erased;
use crate::app::facts::Outlook;
use crate::domain::clinic::Purpose;
use crate::domain::gamma::Measurement;
use crate::domain::names::MachineName;
use crate::domain::time::{Days, Moment};
use crate::qa::period::{Figures, MachinePeriod, Period};
use crate::store::format::PlanRecord;
use crate::store::format::erasure::ERASED_PLANS;
use crate::store::{Records, search};

/// Both days are included.
#[derive(Serialize, Deserialize)]
pub struct ReportPeriod {
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
}

struct Gatherer<'a> {
    records: &'a Records,
    outlook: &'a Outlook,
    days: Days,
    clinic_figures: Figures,
    machines: BTreeMap<MachineName, Machine>,
}

#[derive(Default)]
struct Machine {
    period: MachinePeriod,
    first_attempts: Vec<Measurement>,
}

impl Op for ReportPeriod {
    type Reply = Period;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let days = Days {
            from: Some(self.first_day),
            to: Some(self.last_day),
        };
        // A machine on which nothing happened is listed too: an auditor wants to see that.
        let set_up = outlook.clinic().machines.iter();
        let mut gatherer = Gatherer {
            records: &app.store,
            outlook: &outlook,
            days,
            clinic_figures: Figures::default(),
            machines: set_up
                .map(|machine| (machine.name.clone(), Machine::default()))
                .collect(),
        };
        for plan in search::plans_received_in(&app.store, days)? {
            if !plan.reports.is_empty() {
                gatherer.add_plan(&plan)?;
            }
        }
        for plan in plans_with_results_in(&app.store, days)? {
            gatherer.add_results(&plan)?;
        }

        gatherer.add_erased_plans()?;

        Ok(Period {
            first_day: self.first_day,
            last_day: self.last_day,
            made_at: now,
            simulated: outlook.purpose != Purpose::Clinic,
            figures: gatherer.clinic_figures.clone(),
            machines: gatherer.into_machines()?,
        })
    }
}

impl Gatherer<'_> {
    fn machine_of(&mut self, plan: &PlanRecord) -> &mut Machine {
        let name_in_plan = plan.name_in_plan();
        let name = self.outlook.clinic().machine_name(&name_in_plan);
        self.machines.entry(name.clone()).or_default()
    }

    /// Counts something for the clinic, the plan's machine, and its treatment site there.
    fn count(&mut self, plan: &PlanRecord, add: impl Fn(&mut Figures)) {
        add(&mut self.clinic_figures);
        let site = plan.treatment_site(&self.outlook.settings.treatment_sites);
        let machine = &mut self.machine_of(plan).period;
        add(&mut machine.figures);
        add(machine.figures_of(&site));
    }

    fn add_plan(&mut self, plan: &PlanRecord) -> Result<()> {
        if !plan.verification {
            let received = received_plan(self.records, self.outlook, plan)?;
            self.count(plan, |figures| figures.add_plan(&received));
        }
        Ok(())
    }

    fn add_results(&mut self, plan: &PlanRecord) -> Result<()> {
        let measured = MeasuredPlan::of(self.records, self.outlook, plan, self.days)?;
        // The day of its import says nothing of when a plan was in the clinic's hands.
        if plan.reports.is_empty() && measured.was_first_measured_in_period() {
            self.add_plan(plan)?;
        }
        let failure = measured.failure()?;
        if let Some(failure) = &failure {
            self.count(plan, |figures| figures.add_failure(failure.catch));
        }
        let machine = self.machine_of(plan);
        machine.period.failures.extend(failure);
        machine.period.voids.extend(measured.voids());
        machine.first_attempts.extend(measured.first_attempts());
        Ok(())
    }

    fn add_erased_plans(&mut self) -> Result<()> {
        for entry in self.records.entries(ERASED_PLANS) {
            let (id, plan) = entry?;
            let is_of_period = plan.received_on.is_some_and(|day| self.days.contains(day));
            if is_of_period && erased::is_plan(self.records, id)? {
                let name = self.outlook.clinic().machine_name(&plan.machine);
                let machine = &mut self.machines.entry(name.clone()).or_default().period;
                machine.erased_plans += 1;
                machine.erased_failures += usize::from(plan.has_failed);
            }
        }
        Ok(())
    }

    fn into_machines(self) -> Result<Vec<MachinePeriod>> {
        let decisions = self.records.decisions()?;
        let mut machines = Vec::new();
        for (name, machine) in self.machines {
            let mut period = machine.period;
            period.failures.sort_by_key(|plan| plan.measurement.date);
            period.voids.sort_by_key(|void| void.on);
            period
                .by_site
                .sort_by_key(|(site, _)| (site.is_none(), site.clone()));
            period.charts = control_charts(self.outlook.clinic(), &name, machine.first_attempts);
            period.happenings = happenings_on(&name, self.outlook, &decisions, self.days);
            period.name = name;
            machines.push(period);
        }
        // The clinic's own come first.
        let clinic = self.outlook.clinic();
        machines.sort_by_key(|one| (clinic.machine(&one.name).is_none(), one.name.is_empty()));
        Ok(machines)
    }
}
