//! Makes and judges association requests and their answers.
//!
//! dicom-ul's acceptor is not used, because it cannot choose transfer syntaxes class by class. Nor
//! is its requestor, which cannot read every valid answer.

use std::net::IpAddr;

use dicom_dictionary_std::uids;
use dicom_ul::pdu::{
    AssociationAC, AssociationRJServiceProviderASCEReason,
    AssociationRJServiceUserReason as Rejection, AssociationRJSource, AssociationRQ,
    PresentationContextProposed, PresentationContextResult,
    PresentationContextResultReason as Answer, RequestorRoles, UserVariableItem,
};

use super::link::MAX_PDU_BYTES;
use crate::formats::dicom::file::{
    IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME, READABLE_SYNTAXES, STANDARD_ROOT,
    is_plan_class,
};
use crate::formats::dicom::reassembly::Context;
use crate::system::settings::AeTitle;

const APPLICATION_CONTEXT: &str = "1.2.840.10008.3.1.1.1";
const COMPOSITE_STORAGE_ROOT: &str = "1.2.840.10008.5.1.4.1.1.";
/// The standard's storage classes that lie outside that root.
const OTHER_STORAGE: [&str; 7] = [
    uids::RT_BEAMS_DELIVERY_INSTRUCTION_STORAGE,
    uids::RT_BRACHY_APPLICATION_SETUP_DELIVERY_INSTRUCTION_STORAGE,
    uids::HANGING_PROTOCOL_STORAGE,
    uids::COLOR_PALETTE_STORAGE,
    uids::GENERIC_IMPLANT_TEMPLATE_STORAGE,
    uids::IMPLANT_ASSEMBLY_TEMPLATE_STORAGE,
    uids::IMPLANT_TEMPLATE_GROUP_STORAGE,
];

/// A SOP class with its transfer syntaxes.
pub type Offer<'a> = (&'a str, &'a [&'a str]);

/// Our answer to a request that we let in, and what it settles.
pub struct Accepted {
    pub answer: AssociationAC,
    pub contexts: Vec<Context>,
    pub peer_max_pdu_bytes: u32,
}

pub struct Refusal {
    /// For the peer.
    pub reason: AssociationRJSource,
    /// For our administrator: what is wrong, and what to do.
    pub advice: String,
    /// All that is wrong is that the settings lack the caller.
    pub is_unlisted: bool,
}

/// What the settings know of a caller.
#[derive(Clone, Copy)]
pub enum Caller {
    Known,
    /// A sender has its title, but not its address.
    NewAddress,
    Unknown,
}

impl Refusal {
    fn by_us(reason: Rejection, advice: impl Into<String>) -> Self {
        Self {
            reason: AssociationRJSource::ServiceUser(reason),
            advice: advice.into(),
            is_unlisted: false,
        }
    }
}

pub fn unpadded(text: &str) -> &str {
    text.trim_matches([' ', '\0'])
}

/// Why this request must be refused; None if it may come in.
pub fn refusal(
    request: &AssociationRQ,
    address: IpAddr,
    our_title: &AeTitle,
    caller: Caller,
) -> Option<Refusal> {
    // Each bit stands for one version.
    if request.protocol_version & 1 == 0 {
        let reason = AssociationRJServiceProviderASCEReason::ProtocolVersionNotSupported;
        return Some(Refusal {
            reason: AssociationRJSource::ServiceProviderASCE(reason),
            advice: "it does not speak DICOM version 1".into(),
            is_unlisted: false,
        });
    }
    if unpadded(&request.application_context_name) != APPLICATION_CONTEXT {
        return Some(Refusal::by_us(
            Rejection::ApplicationContextNameNotSupported,
            "its application context is not DICOM's",
        ));
    }

    let called = unpadded(&request.called_ae_title);
    if called != our_title.as_str() {
        return Some(Refusal::by_us(
            Rejection::CalledAETitleNotRecognized,
            format!("it called {called:?}; set it to call \"{our_title}\""),
        ));
    }

    let calling = unpadded(&request.calling_ae_title);
    if calling.is_empty() {
        return Some(Refusal::by_us(
            Rejection::CallingAETitleNotRecognized,
            "its calling AE title is blank; give it one",
        ));
    }
    let subnet = ipnet::IpNet::from(address.to_canonical());
    let what = match caller {
        Caller::Known => return None,
        Caller::NewAddress => "its title is known, but not from this address",
        Caller::Unknown => "it is not a known sender",
    };
    let advice = format!(
        "{what}. Let it in from the console, or add to the settings:\n\
         [[senders]]\nae_title = {calling:?}\nfrom = [\"{subnet}\"]"
    );
    Some(Refusal {
        is_unlisted: true,
        ..Refusal::by_us(Rejection::CallingAETitleNotRecognized, advice)
    })
}

/// What we say about ourselves. The items are in the order of their types, which some toolkits
/// expect.
fn introduction(roles: Vec<UserVariableItem>) -> Vec<UserVariableItem> {
    let mut items = vec![
        UserVariableItem::MaxLength(MAX_PDU_BYTES),
        UserVariableItem::ImplementationClassUID(IMPLEMENTATION_CLASS_UID.into()),
    ];
    items.extend(roles);
    items.push(UserVariableItem::ImplementationVersionName(
        IMPLEMENTATION_VERSION_NAME.into(),
    ));
    items
}

/// The longest PDU that the peer takes. 0 means no limit.
pub fn max_pdu_bytes(items: &[UserVariableItem]) -> u32 {
    for item in items {
        if let UserVariableItem::MaxLength(length) = item {
            return *length;
        }
    }
    0
}

pub fn request(our_title: &AeTitle, called: &AeTitle, offers: &[Offer]) -> AssociationRQ {
    let odd_ids = (1..=u8::MAX).step_by(2);
    let mut presentation_contexts = Vec::new();
    for (id, (class, syntaxes)) in odd_ids.zip(offers) {
        presentation_contexts.push(PresentationContextProposed {
            id,
            abstract_syntax: class.to_string(),
            transfer_syntaxes: syntaxes.iter().map(ToString::to_string).collect(),
        });
    }

    AssociationRQ {
        protocol_version: 1,
        calling_ae_title: our_title.as_str().into(),
        called_ae_title: called.as_str().into(),
        application_context_name: APPLICATION_CONTEXT.into(),
        presentation_contexts,
        user_variables: introduction(Vec::new()),
    }
}

/// The contexts that the peer accepted in a syntax that we offered.
pub fn agreed(request: &AssociationRQ, answer: &AssociationAC) -> Vec<Context> {
    let proposals = &request.presentation_contexts;
    let mut contexts = Vec::new();
    for result in &answer.presentation_contexts {
        let syntax = unpadded(&result.transfer_syntax).to_string();
        if result.reason == Answer::Acceptance
            && let Some(proposed) = proposals.iter().find(|proposed| proposed.id == result.id)
            && proposed.transfer_syntaxes.contains(&syntax)
        {
            contexts.push(Context {
                id: result.id,
                abstract_syntax: proposed.abstract_syntax.clone(),
                transfer_syntax: syntax,
            });
        }
    }
    contexts
}

/// Answers each context that the request proposes.
pub fn accept(request: &AssociationRQ) -> Accepted {
    let mut results = Vec::new();
    let mut contexts = Vec::new();
    for proposed in &request.presentation_contexts {
        let id = proposed.id;
        match choose_syntax(proposed) {
            Ok(syntax) => {
                contexts.push(Context {
                    id,
                    abstract_syntax: unpadded(&proposed.abstract_syntax).into(),
                    transfer_syntax: syntax.into(),
                });
                results.push(PresentationContextResult {
                    id,
                    reason: Answer::Acceptance,
                    transfer_syntax: syntax.into(),
                });
            }
            Err(reason) => results.push(PresentationContextResult {
                id,
                reason,
                transfer_syntax: uids::IMPLICIT_VR_LITTLE_ENDIAN.into(),
            }),
        }
    }

    let answer = AssociationAC {
        protocol_version: 1,
        calling_ae_title: unpadded(&request.calling_ae_title).into(),
        called_ae_title: unpadded(&request.called_ae_title).into(),
        application_context_name: APPLICATION_CONTEXT.into(),
        presentation_contexts: results,
        user_variables: introduction(granted_roles(request)),
    };
    Accepted {
        answer,
        contexts,
        peer_max_pdu_bytes: max_pdu_bytes(&request.user_variables),
    }
}

/// We only ever receive, so the requestor may be SCU and nothing else.
fn granted_roles(request: &AssociationRQ) -> Vec<UserVariableItem> {
    let mut items = Vec::new();
    for item in &request.user_variables {
        if let UserVariableItem::ScuScpRoleSelectionSubItem(class, asked) = item {
            let granted = RequestorRoles {
                scu: asked.scu,
                scp: false,
            };
            items.push(UserVariableItem::ScuScpRoleSelectionSubItem(
                class.clone(),
                granted,
            ));
        }
    }
    items
}

/// Every storage class is taken, private ones too. If we refused a CT that comes with a plan, the
/// sender would show a failed export.
fn choose_syntax(proposed: &PresentationContextProposed) -> Result<&str, Answer> {
    let class = unpadded(&proposed.abstract_syntax);
    let is_private = !class.starts_with(STANDARD_ROOT);
    let is_storage =
        class.starts_with(COMPOSITE_STORAGE_ROOT) || OTHER_STORAGE.contains(&class) || is_private;
    if !is_storage && class != uids::VERIFICATION {
        return Err(Answer::AbstractSyntaxNotSupported);
    }

    // What may be a plan should come in a syntax that we can read, and a known plan class must.
    if is_plan_class(class) || is_private {
        for syntax in &proposed.transfer_syntaxes {
            if READABLE_SYNTAXES.contains(&unpadded(syntax)) {
                return Ok(unpadded(syntax));
            }
        }
    }
    if is_plan_class(class) {
        return Err(Answer::TransferSyntaxesNotSupported);
    }

    // Taking the sender's first choice spares it from converting an image that we only discard.
    match proposed.transfer_syntaxes.first() {
        Some(first_choice) => Ok(unpadded(first_choice)),
        None => Err(Answer::TransferSyntaxesNotSupported),
    }
}
