//! Whether any model can be asked about a plan.

use super::basis::Basis;
use super::reason::{Reason, ReasonCode};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::names::MachineName;
use crate::domain::plan::{Declined, FractionGroup, Identity, Machine, Plan, Reading};
use crate::metrics::GroupMetrics;

/// A plan that a model can be asked about: a clinical plan with metrics, one fraction group and
/// one known machine.
pub struct Candidate<'a> {
    pub identity: &'a Identity,
    pub plan: &'a Plan,
    pub group: &'a FractionGroup,
    pub metrics: &'a GroupMetrics,
    /// As the settings name it.
    pub machine_name: &'a MachineName,
    /// As the first beam names the machine, which may be an alias.
    pub name_in_plan: &'a MachineName,
    /// None only in the demo, which takes machines that the settings lack.
    pub machine: Option<&'a Machine>,
}

impl<'a> Candidate<'a> {
    /// The error says why the plan is not assessed.
    pub fn of(
        reading: &'a Reading,
        metrics: &'a Result<Vec<GroupMetrics>, Declined>,
        basis: &'a Basis,
    ) -> Result<Self, Reason> {
        let plan = reading.plan.as_ref()?;
        let metrics = metrics.as_ref()?;
        let (group, machine_name) = only_group_and_machine(&reading.identity, plan, &basis.clinic)?;

        let machine = basis.clinic.machine(machine_name);
        if machine.is_none() && basis.purpose != Purpose::Demo {
            let text = format!(
                "The machine {machine_name:?} is not in the settings, so its speed limits are \
                 unknown. Add it under [[machines]]."
            );
            return Err(Reason::new(ReasonCode::UnknownMachine, text));
        }

        Ok(Self {
            identity: &reading.identity,
            plan,
            group,
            metrics: &metrics[0],
            machine_name,
            name_in_plan: &group.beams[0].machine_name,
            machine,
        })
    }
}

/// The plan's one fraction group, and the settings' name for its one machine. The error says why
/// no model may predict the plan or learn from it.
pub fn only_group_and_machine<'a>(
    identity: &Identity,
    plan: &'a Plan,
    clinic: &'a Clinic,
) -> Result<(&'a FractionGroup, &'a MachineName), Reason> {
    let [group] = plan.groups.as_slice() else {
        let text = "The plan has several fraction groups. Each has its metrics, but there is no \
                    prediction.";
        return Err(Reason::new(ReasonCode::SeveralFractionGroups, text));
    };

    let mut machine_names = group
        .beams
        .iter()
        .map(|beam| clinic.machine_name(&beam.machine_name));
    let machine_name = clinic.machine_name(&group.beams[0].machine_name);
    if machine_names.any(|other| other.as_str() != machine_name.as_str()) {
        let text = "The plan's beams are on different machines.";
        return Err(Reason::new(ReasonCode::SeveralMachines, text));
    }

    if identity.verification {
        let text = "This is a verification plan. Send the clinical plan instead.";
        return Err(Reason::new(ReasonCode::VerificationPlan, text));
    }
    Ok((group, machine_name))
}
