//! Erasing a patient. Their id travels only in posted forms, and so stays out of the browser's
//! history.

use maud::{Markup, html};

use super::frame::{ERASURE, admin_page, or_back};
use crate::app::erasure::{ErasePatient, Erased, Erasure, PreviewErasure};
use crate::app::{OpError, Refusal};
use crate::web::parts::{Fields, Question};
use crate::web::problem::Answer;
use crate::web::visit::Visit;
use crate::words::{count, erasure as words};

pub fn page(visit: &Visit) -> Answer {
    let fields = Fields::new(visit, ERASURE);
    let content = html! {
        p {
            "This removes a patient's plans, reports, results and logs for good, and their id and \
             name from all that stays. The next page shows what would go."
        }
        (fields.form(html! {
            (fields.text("Patient id", "patient", "").required().hint("Exactly as their plans have it."))
            (fields.text("Reason", "why", "").wide().required().hint("For the audit log, such as the number of the request."))
            button { "Show what would go" }
        }))
        h2 { "Retention period" }
        p {
            @match visit.settings().retention_years {
                Some(years) => {
                    "Each day, the patients are erased for whom nothing has been stored in the last "
                    (count(years.into(), "year", "years")) "."
                }
                None => "None is set, so nobody is erased by age.",
            }
            " It is set in the settings file."
        }
    };
    admin_page(visit, "Erase a patient", content)
}

pub fn erase(visit: &Visit) -> Answer {
    or_back(visit, ERASURE, ask_and_erase(visit))
}

fn ask_and_erase(visit: &Visit) -> Answer {
    let (patient, why) = (visit.form.text("patient"), visit.form.text("why"));
    let preview = PreviewErasure {
        patient: patient.clone(),
    };
    if let Erased::Now(erasure) = visit.run(preview)? {
        if why.is_empty() {
            return Err(OpError::from(Refusal::NoReason).into());
        }
        let question = Question {
            title: "Erase this patient?",
            consequences: consequences(&erasure),
            button: "Erase the patient for good",
            back: ERASURE,
        };
        if let Some(page) = question.unless_confirmed(visit)? {
            return Ok(page);
        }
    }

    let by = visit.by();
    let lines = match visit.run(ErasePatient { patient, by, why })? {
        Erased::Now(erasure) => [
            vec!["The patient is erased.".into()],
            words::warnings(&erasure),
        ]
        .concat(),
        Erased::AlreadyOn(day) => vec![words::already_erased(day)],
    };
    visit.then_show(ERASURE, Ok(lines))
}

fn consequences(erasure: &Erasure) -> Markup {
    html! {
        p { "This cannot be undone. Of " strong { (words::patient(erasure)) } ", these go:" }
        ul #goes { @for line in words::what_goes(erasure) { li { (line) } } }
        p { "These stay:" }
        ul #stays { @for line in words::what_stays(erasure) { li { (line) } } }
        @for warning in words::warnings(erasure) { p { strong { (warning) } } }
    }
}
