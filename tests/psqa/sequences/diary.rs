//! What must have happened for a plan to be cleared, told from a plain list of all that the clinic
//! did.
//!
//! These are conditions that are needed, not all that is enough. No plan in these sequences is
//! flagged, so each failure is a miss.

use chrono::TimeDelta;
use psqa::domain::time::Moment;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entry {
    Sent {
        plan: usize,
        linac: usize,
    },
    Result {
        result: usize,
        plan: usize,
        fails: bool,
    },
    Void {
        result: usize,
    },
    /// None is an event for the QA device.
    Event {
        linac: Option<usize>,
    },
    Commissioned {
        model: usize,
        passes: bool,
    },
    Shadow {
        model: usize,
    },
    Activate {
        model: usize,
    },
    Revalidate {
        model: usize,
    },
    Suspend {
        model: usize,
    },
    Monthly,
    Settings {
        allow_clearing: bool,
    },
}

#[derive(Debug, Default)]
pub struct Diary(Vec<(Moment, Entry)>);

/// A result that is not void.
struct Standing {
    sent: usize,
    entered: usize,
    plan: usize,
    fails: bool,
}

impl Diary {
    pub fn write(&mut self, at: Moment, entry: Entry) {
        self.0.push((at, entry));
    }

    fn lines(&self, is_wanted: impl Fn(Entry) -> bool) -> Vec<usize> {
        (0..self.0.len())
            .filter(|&line| is_wanted(self.0[line].1))
            .collect()
    }

    fn last(&self, is_wanted: impl Fn(Entry) -> bool) -> Option<usize> {
        self.lines(is_wanted).pop()
    }

    fn is_void(&self, result: usize) -> bool {
        self.last(|entry| entry == Entry::Void { result }).is_some()
    }

    fn results_on(&self, linac: usize) -> Vec<Standing> {
        let mut results = Vec::new();
        for (entered, (_, entry)) in self.0.iter().enumerate() {
            if let Entry::Result {
                result,
                plan,
                fails,
            } = *entry
                && !self.is_void(result)
                && let Some(sent) = self.last(|entry| entry == Entry::Sent { plan, linac })
            {
                results.push(Standing {
                    sent,
                    entered,
                    plan,
                    fails,
                });
            }
        }
        results
    }

    /// Why this model must not clear a plan on this linac. `copy_of` is a plan of the same patient
    /// with the same beams.
    pub fn objection(
        &self,
        model: usize,
        linac: usize,
        copy_of: Option<usize>,
        now: Moment,
    ) -> Option<&'static str> {
        let last_entry =
            |is_wanted: &dyn Fn(Entry) -> bool| self.last(is_wanted).map(|line| self.0[line].1);
        if last_entry(&|entry| matches!(entry, Entry::Settings { .. }))
            == Some(Entry::Settings {
                allow_clearing: false,
            })
        {
            return Some("the settings forbid it");
        }
        let commissioning = last_entry(
            &|entry| matches!(entry, Entry::Commissioned { model: other, .. } if other == model),
        );
        if commissioning
            != Some(Entry::Commissioned {
                model,
                passes: true,
            })
        {
            return Some("it is not commissioned");
        }
        if self.last(|entry| entry == Entry::Activate { model })
            < self.last(|entry| entry == Entry::Shadow { model })
        {
            return Some("it is in shadow");
        }
        if copy_of.is_some_and(|plan| self.has_failed(plan)) {
            return Some("its beams have failed");
        }
        let validations = self.validations(model, linac);
        let Some(&validated) = validations.last() else {
            return Some("it has no evidence since it was stopped");
        };
        if !validations
            .iter()
            .any(|&line| self.is_within(line, TimeDelta::days(365), now))
        {
            return Some("its year is over");
        }
        let mut checks = validations;
        checks.extend(
            self.lines(|entry| {
                matches!(
                    entry,
                    Entry::Monthly | Entry::Activate { .. } | Entry::Revalidate { .. }
                )
            })
            .into_iter()
            .filter(|&line| self.has_three_new_plans(linac, line)),
        );
        if !checks
            .iter()
            .any(|&line| self.is_within(line, TimeDelta::days(45), now))
        {
            return Some("its month is over");
        }
        self.failed_a_monthly_check_since(linac, validated)
            .then_some("it failed a monthly check")
    }

    fn has_failed(&self, plan: usize) -> bool {
        let results: Vec<(bool, bool)> = self
            .0
            .iter()
            .filter_map(|(_, entry)| match *entry {
                Entry::Result {
                    result,
                    plan: other,
                    fails,
                } if other == plan => Some((fails, self.is_void(result))),
                _ => None,
            })
            .collect();
        let has_a_result = results.iter().any(|&(_, is_void)| !is_void);
        results
            .iter()
            .any(|&(fails, is_void)| fails && (!is_void || !has_a_result))
    }

    /// The attempts to go live or revalidate that had 20 plans: predicted since the last event,
    /// measured since the last stop, and not void now. A second suspension does not set the count
    /// back, so it need only come before the attempt.
    fn validations(&self, model: usize, linac: usize) -> Vec<usize> {
        let event = self.last(|entry| match entry {
            Entry::Event { linac: other } => other.is_none_or(|other| other == linac),
            _ => false,
        });
        let suspension = self.last(|entry| entry == Entry::Suspend { model });
        let predicting = self
            .lines(|entry| entry == Entry::Shadow { model })
            .first()
            .copied();
        let results = self.results_on(linac);
        let has_evidence = |&line: &usize| {
            let evidence = results.iter().filter(|result| {
                Some(result.sent) > event.max(predicting) && result.entered < line
            });
            let plans: std::collections::BTreeSet<usize> =
                evidence.map(|result| result.plan).collect();
            Some(line) > event.max(suspension) && plans.len() >= 20
        };
        let attempts = self.lines(|entry| {
            entry == Entry::Activate { model } || entry == Entry::Revalidate { model }
        });
        attempts.into_iter().filter(has_evidence).collect()
    }

    /// Measured on this linac within the 45 days before this line.
    fn has_three_new_plans(&self, linac: usize, line: usize) -> bool {
        let is_recent = |result: &&Standing| {
            result.entered < line
                && self.0[line].0 - self.0[result.entered].0 <= TimeDelta::days(45)
        };
        self.results_on(linac).iter().filter(is_recent).count() >= 3
    }

    /// Whether the clock is within this time of that line, and is not far behind it.
    fn is_within(&self, line: usize, time: TimeDelta, now: Moment) -> bool {
        let then = self.0[line].0;
        now >= then - TimeDelta::days(4) && now - then <= time
    }

    /// Two misses lay between a monthly check and whatever came before it.
    fn failed_a_monthly_check_since(&self, linac: usize, validated: usize) -> bool {
        let results = self.results_on(linac);
        let fails = |line: usize| {
            let is_check = |entry| {
                matches!(
                    entry,
                    Entry::Monthly | Entry::Activate { .. } | Entry::Revalidate { .. }
                )
            };
            let before = self
                .lines(is_check)
                .into_iter()
                .rfind(|&earlier| earlier < line);
            results
                .iter()
                .filter(|result| {
                    result.fails && Some(result.sent) > before && result.entered < line
                })
                .count()
                >= 2
        };
        self.lines(|entry| entry == Entry::Monthly)
            .into_iter()
            .any(|line| line > validated && fails(line))
    }
}
