//! An admin's pages: whom the node talks to.

use super::field::Input::{
    AeTitle, AnyOf, Headings, HostAndPort, Machines, Number, OneOf, Path, Secret, Subnets, Text,
    Tick, WholeNumber,
};
use super::field::{Field, NORMALISATIONS, optional, rare, required};
use super::page::{Kind, Page, Paths, paths};
use crate::system::settings::editing::Section;
use crate::web::parts::Tone;

pub static SENDERS: Page = Page {
    section: Section::Senders,
    paths: paths!("senders"),
    title: "Senders",
    nouns: ["sender", "senders"],
    purpose: "The planning systems that may send plans. Everyone else is refused.",
    if_none: (Tone::Attention, "Nobody may send plans yet"),
    kinds: &[Kind {
        name: "",
        noun: "a sender",
        fields: &[
            required("ae_title", "AE title", AeTitle)
                .hint("The title that it calls itself by. Letter case counts."),
            required("from", "Addresses", Subnets)
                .hint("IP addresses or subnets, such as 10.1.2.30, 10.1.3.0/24."),
        ],
    }],
};

const NAME: Field = required("name", "Name", Text).hint("Your own short name for it.");
const AE_TITLE: Field = required("ae_title", "AE title", AeTitle);
const ADDRESS: Field =
    required("address", "Host and port", HostAndPort).hint("Such as pacs.example.org:104.");
const TLS_CA_FILE: Field = rare("tls_ca_file", "TLS: certificate to trust", Path)
    .hint("A PEM file. With it, the connection uses TLS.");
const TLS_CERTIFICATE: Field =
    rare("tls_certificate", "TLS: our certificate", Path).hint("Only if it asks for one.");
const TLS_KEY: Field = rare("tls_key", "TLS: our key", Path);
const FOLDER: Field = required("path", "Folder", Path);

const RECORDS: Field = optional("records", "Also send signed QA records", Tick(true));
const NO_REPORTS: Field = rare(
    "reports",
    "Send only QA records, and no reports",
    Tick(false),
);
const ONLY_MACHINES: Field =
    rare("machines", "Only these machines", Machines).hint("With none ticked, all.");
const VERDICTS: &[(&str, &str)] = &[
    ("low_risk", "Low risk"),
    ("measure", "Measure"),
    ("not_assessed", "Not assessed"),
];
const ONLY_VERDICTS: Field = rare("verdicts", "Only these verdicts", AnyOf(VERDICTS))
    .hint("With none ticked, all. A correction is always sent.");

const DICOM_FORMATS: &[(&str, &str)] = &[
    ("sr", "Structured report"),
    ("pdf", "PDF"),
    ("image", "Image"),
];
const DICOM: &[Field] = &[
    NAME,
    AE_TITLE,
    ADDRESS,
    optional("formats", "Formats", AnyOf(DICOM_FORMATS))
        .hint("For ARIA and MOSAIQ, tick the image.")
        .usually("the structured report"),
    RECORDS,
    NO_REPORTS,
    ONLY_MACHINES,
    ONLY_VERDICTS,
    TLS_CA_FILE,
    TLS_CERTIFICATE,
    TLS_KEY,
];

const FOLDER_FORMATS: &[(&str, &str)] = &[("pdf", "PDF"), ("json", "JSON")];
const REPORT_FOLDER: &[Field] = &[
    NAME,
    FOLDER,
    optional("formats", "Formats", AnyOf(FOLDER_FORMATS)).usually("PDF"),
    RECORDS,
    NO_REPORTS,
    rare("name_template", "File names", Text).hint(
        "Usually {patient_id}_{plan_label}_{date}_{time}_{report_id}. It may also use \
         {patient_name}, {machine}, {verdict} and {plan_id}, and a / for folders.",
    ),
    ONLY_MACHINES,
    ONLY_VERDICTS,
];

const ARIA: &[Field] = &[
    NAME,
    required("fhir_url", "FHIR address", Text)
        .hint("Such as https://aria.example.org:55370/fhir/r4. This has not met a real ARIA."),
    required("token_url", "Token address", Text)
        .hint("Such as https://aria.example.org:44333/tokenservice/connect/token."),
    required("client_id", "Client id", Text),
    // The word "password" in its name keeps it from coming back in a refused form.
    optional("client_password", "Client secret", Secret).hint(
        "It is never shown. Leave it empty to keep the stored one. A new host, port or \
         certificate needs it again.",
    ),
    required("document_type", "Document type", Text)
        .hint("As ARIA names it. A test lists the types that it has."),
    optional("organization", "Organisation", Text).hint("Needed if ARIA has several."),
    RECORDS,
    NO_REPORTS,
    rare("ca_file", "Certificate to trust", Path).hint("A PEM file. Usually the system's."),
    rare("timeout_s", "Longest wait", WholeNumber("s")).usually("30 s"),
    ONLY_MACHINES,
    ONLY_VERDICTS,
];

pub static DESTINATIONS: Page = Page {
    section: Section::Destinations,
    paths: paths!("destinations"),
    title: "Destinations",
    nouns: ["destination", "destinations"],
    purpose: "Where reports go. One that is down gets its reports when it returns.",
    if_none: (Tone::Attention, "Reports are stored, but sent nowhere"),
    kinds: &[
        Kind {
            name: "dicom",
            noun: "a DICOM destination",
            fields: DICOM,
        },
        Kind {
            name: "folder",
            noun: "a folder",
            fields: REPORT_FOLDER,
        },
        Kind {
            name: "aria-fhir",
            noun: "ARIA's documents",
            fields: ARIA,
        },
    ],
};

pub static ARCHIVES: Page = Page {
    section: Section::Archives,
    paths: paths!("archives"),
    title: "Archives",
    nouns: ["archive", "archives"],
    purpose: "Systems that past plans are fetched from. Each must know this node as a move \
              destination.",
    if_none: (Tone::Neutral, "No archive is set"),
    kinds: &[Kind {
        name: "",
        noun: "an archive",
        fields: &[
            NAME,
            AE_TITLE,
            ADDRESS,
            rare("sends_as", "Sends under the title", AeTitle).hint("If that is another."),
            rare("sends_from", "Also sends from", Subnets).hint("IP addresses or subnets."),
            rare("timeout_s", "Longest wait", WholeNumber("s")).usually("120 s"),
            rare("pause_ms", "Rest before each request", WholeNumber("ms")),
            TLS_CA_FILE,
            TLS_CERTIFICATE,
            TLS_KEY,
        ],
    }],
};

const POLL: Field = rare("poll_s", "Pause between looks", Number("s"))
    .hint("A file must stay unchanged for this long.")
    .usually("5 s");
const DATE_ORDERS: &[(&str, &str)] = &[
    ("dmy", "Day, month, year"),
    ("mdy", "Month, day, year"),
    ("ymd", "Year, month, day"),
];
const RESULTS_INBOX: &[Field] = &[
    FOLDER,
    optional("device", "QA device", Text).hint("This and the rest are for files that do not say."),
    optional("criterion", "Criterion", Text).hint("Such as 3%/2mm."),
    optional("normalisation", "Normalisation", OneOf(NORMALISATIONS)),
    optional("dose_threshold", "Dose threshold", Number("%")),
    optional("date_order", "Order of dates", OneOf(DATE_ORDERS)),
    rare("column", "Meanings of columns", Headings)
        .hint("Such as gpr=Pass rate; patient_id=MRN, with semicolons."),
    rare("ignore", "Columns to ignore", Headings).hint("With semicolons between them."),
    rare("sheet", "Sheet of a workbook", Text),
    rare("encoding", "Text encoding", Text).hint("Such as windows-1252."),
    POLL,
];

pub static INBOXES: Page = Page {
    section: Section::Inboxes,
    paths: paths!("inboxes"),
    title: "Inboxes",
    nouns: ["inbox", "inboxes"],
    purpose: "Folders whose files are imported as they are saved, with their subfolders. They are \
              only read.",
    if_none: (Tone::Neutral, "No folder is watched"),
    kinds: &[
        Kind {
            name: "results",
            noun: "an inbox for results",
            fields: RESULTS_INBOX,
        },
        Kind {
            name: "logs",
            noun: "an inbox for trajectory logs",
            fields: &[FOLDER, POLL],
        },
    ],
};
