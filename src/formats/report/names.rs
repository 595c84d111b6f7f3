//! Patients and machines, as people read their names.

use crate::qa::verdict::Assessment;

/// `Family^Given^Middle=other script` as `Family, Given Middle = other script`.
pub fn readable_name(name: &str) -> String {
    let scripts: Vec<String> = name
        .split('=')
        .map(name_in_one_script)
        .filter(|script| !script.is_empty())
        .collect();
    scripts.join(" = ")
}

fn name_in_one_script(name: &str) -> String {
    let name = name.trim_end_matches('^');
    let Some((family, rest)) = name.split_once('^') else {
        return name.into();
    };
    let other_names: Vec<&str> = rest.split('^').filter(|part| !part.is_empty()).collect();
    format!("{family}, {}", other_names.join(" "))
}

/// Such as "Beam 2 (CCW)".
pub fn beam_title(number: i32, name: &str) -> String {
    if name.is_empty() {
        format!("Beam {number}")
    } else {
        format!("Beam {number} ({name})")
    }
}

/// The machine's name in the settings. If the plan calls it by an alias, the alias comes first.
pub fn machine_in_words(assessment: &Assessment) -> String {
    let machine = assessment.machine.clone().unwrap_or_default();
    let in_plan = &assessment.identity.treatment_machine;
    let is_alias = *in_plan != machine
        && assessment.basis.clinic.machine_name(in_plan).as_str() == machine.as_str();
    if is_alias {
        format!("{in_plan} (set up as {machine})")
    } else {
        machine.to_string()
    }
}
