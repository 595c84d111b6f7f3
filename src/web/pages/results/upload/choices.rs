//! The fields that supply what an upload's files do not say.

use std::collections::BTreeSet;

use clap::ValueEnum;
use encoding_rs::Encoding;
use maud::{Markup, Render, html};

use super::columns;
use crate::app::results::FetchMappings;
use crate::domain::names::DeviceName;
use crate::formats::sheets::{DateOrder, Options, Remedy, encoding_called};
use crate::web::form::Form;
use crate::web::pages::results::analysis::{self, Analysis, Mistakes};
use crate::web::parts::Fields;
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::results::label;

const DEVICE: &str = "device";
const DATE_ORDER: &str = "date_order";
const ENCODING: &str = "encoding";

const DATE_ORDERS: [(&str, &str); 4] = [
    ("", "As the dates show"),
    ("dmy", "Day first"),
    ("mdy", "Month first"),
    ("ymd", "Year first"),
];
const ENCODINGS: [(&str, &str); 13] = [
    ("", "Unicode (UTF-8)"),
    ("windows-1252", "Western European"),
    ("windows-1250", "Central European"),
    ("windows-1257", "Baltic"),
    ("windows-1251", "Cyrillic"),
    ("windows-1253", "Greek"),
    ("windows-1254", "Turkish"),
    ("shift_jis", "Japanese"),
    ("gbk", "Chinese, simplified"),
    ("big5", "Chinese, traditional"),
    ("euc-kr", "Korean"),
    ("utf-16le", "Unicode (UTF-16)"),
    ("utf-16be", "Unicode (UTF-16, big-endian)"),
];

pub struct Choices {
    pub options: Options,
    /// For the files that are not UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// A field with a mistake counts as empty, so that all else can still be shown.
    pub mistakes: Mistakes,
}

impl Choices {
    pub fn read(visit: &Visit, form: &Form) -> Result<Self, Problem> {
        let mut mistakes = Mistakes::default();
        let analysis = Analysis::read(form, &mut mistakes);
        let ignore_case = true;
        let date_order =
            mistakes.parse(label(Remedy::DateOrder), form.as_typed(DATE_ORDER), |it| {
                DateOrder::from_str(it, ignore_case)
            });
        let encoding = mistakes.parse(label(Remedy::Encoding), form.as_typed(ENCODING), |it| {
            encoding_called(it).map_err(String::from)
        });

        // The first mapping for a header counts, so today's choices go before the remembered ones.
        let mut mappings = columns::chosen_mappings(form);
        mappings.extend(visit.run(FetchMappings)?);
        let options = Options {
            remembered: mappings,
            device: form.optional(DEVICE).map(DeviceName::from),
            tolerance: analysis.tolerance,
            normalisation: analysis.normalisation,
            dose_threshold: analysis.dose_threshold,
            date_order,
            today: Some(visit.now.date_naive()),
            ..Options::default()
        };
        Ok(Self {
            options,
            encoding,
            mistakes,
        })
    }
}

/// `chosen` is the form as it was last sent. The `wanted` fields are marked.
pub fn section(visit: &Visit, fields: &Fields, chosen: &Form, wanted: &BTreeSet<Remedy>) -> Markup {
    let marked = |remedy: Remedy, field: Markup| {
        html! { div.wanted[wanted.contains(&remedy)] { (field) } }
    };
    let select = |remedy: Remedy, name: &str, options: &[(&str, &str)]| {
        let options = options.iter().copied();
        marked(
            remedy,
            fields.select(label(remedy), name, chosen.as_typed(name), options),
        )
    };
    let device = fields.text(label(Remedy::Device), DEVICE, chosen.as_typed(DEVICE));
    let criterion = analysis::criterion_field(fields, chosen.as_typed(analysis::CRITERION));
    let normalisation =
        analysis::normalisation_field(fields, chosen.as_typed(analysis::NORMALISATION));
    let threshold =
        analysis::dose_threshold_field(fields, chosen.as_typed(analysis::DOSE_THRESHOLD));
    let has_encoding = wanted.contains(&Remedy::Encoding) || chosen.optional(ENCODING).is_some();

    html! {
        h2 #fields { "Where the files do not say" }
        div.fields {
            (marked(Remedy::Device, device.hint(&device_hint(visit)).render()))
            (marked(Remedy::Criterion, criterion))
            (marked(Remedy::Normalisation, normalisation))
            (marked(Remedy::DoseThreshold, threshold))
            (select(Remedy::DateOrder, DATE_ORDER, &DATE_ORDERS))
            @if has_encoding { (select(Remedy::Encoding, ENCODING, &ENCODINGS)) }
        }
    }
}

/// It is never filled in, since results under a wrong device would test the wrong model.
fn device_hint(visit: &Visit) -> String {
    let settings = visit.settings();
    let machines = settings.clinic.machines.iter();
    let devices = machines.filter_map(|machine| machine.qa_device.as_ref());
    let names: BTreeSet<&str> = devices.map(DeviceName::as_str).collect();
    if names.is_empty() {
        return "As in ArcCHECK".into();
    }
    format!("Yours: {}", Vec::from_iter(names).join(", "))
}
