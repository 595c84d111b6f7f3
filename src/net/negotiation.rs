//! Association requests and answers. dicom-ul's own acceptor cannot choose transfer syntaxes class by class, and its
//! requestor cannot read every valid answer.

use std::net::IpAddr;

use dicom_dictionary_std::uids;
use dicom_ul::pdu::{
    AssociationAC, AssociationRJServiceProviderASCEReason,
    AssociationRJServiceUserReason as Rejection, AssociationRJSource, AssociationRQ,
    PresentationContextProposed, PresentationContextResult,
    PresentationContextResultReason as Answer, RequestorRoles, UserVariableItem,
};

use super::MAX_PDU_BYTES;
use crate::formats::dicom::file::{READABLE_SYNTAXES, STANDARD_ROOT, is_plan_class};
use crate::formats::dicom::object::{IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME};
use crate::formats::dicom::reassembly::Context;
use crate::system::settings::{AeTitle, Sender};

const APPLICATION_CONTEXT: &str = "1.2.840.10008.3.1.1.1";
const COMPOSITE_STORAGE_ROOT: &str = "1.2.840.10008.5.1.4.1.1.";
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

pub struct Accepted {
    pub answer: AssociationAC,
    pub contexts: Vec<Context>,
    pub peer_max_pdu: u32,
}

pub fn unpadded(text: &str) -> &str {
    text.trim_matches([' ', '\0'])
}

/// The reason to give the peer, and what the administrator should do.
pub fn refusal(
    request: &AssociationRQ,
    address: IpAddr,
    own_title: &AeTitle,
    senders: &[Sender],
) -> Option<(AssociationRJSource, String)> {
    let (calling, called) = (
        unpadded(&request.calling_ae_title),
        unpadded(&request.called_ae_title),
    );
    let by_us = AssociationRJSource::ServiceUser;
    if request.protocol_version & 1 == 0 {
        let reason = AssociationRJServiceProviderASCEReason::ProtocolVersionNotSupported;
        Some((
            AssociationRJSource::ServiceProviderASCE(reason),
            "it does not speak DICOM version 1".into(),
        ))
    } else if unpadded(&request.application_context_name) != APPLICATION_CONTEXT {
        Some((
            by_us(Rejection::ApplicationContextNameNotSupported),
            "its application context is not DICOM's".into(),
        ))
    } else if called != own_title.as_str() {
        Some((
            by_us(Rejection::CalledAETitleNotRecognized),
            format!("it called {called:?}; set it to call \"{own_title}\""),
        ))
    } else if calling.is_empty() {
        Some((
            by_us(Rejection::CallingAETitleNotRecognized),
            "its calling AE title is blank; give it one".into(),
        ))
    } else if senders.iter().any(|sender| sender.admits(calling, address)) {
        None
    } else {
        let lines = format!(
            "[[senders]]\nae_title = {calling:?}\nfrom = [\"{}\"]",
            ipnet::IpNet::from(address.to_canonical())
        );
        Some((
            by_us(Rejection::CallingAETitleNotRecognized),
            format!("it is not a known sender. To let it in, add to the settings:\n{lines}"),
        ))
    }
}

/// In the order of their item types, which some toolkits expect.
fn introduction(roles: impl IntoIterator<Item = UserVariableItem>) -> Vec<UserVariableItem> {
    [
        UserVariableItem::MaxLength(MAX_PDU_BYTES),
        UserVariableItem::ImplementationClassUID(IMPLEMENTATION_CLASS_UID.into()),
    ]
    .into_iter()
    .chain(roles)
    .chain([UserVariableItem::ImplementationVersionName(
        IMPLEMENTATION_VERSION_NAME.into(),
    )])
    .collect()
}

/// 0 means no limit.
pub fn max_pdu(items: &[UserVariableItem]) -> u32 {
    let stated = |item: &UserVariableItem| {
        if let UserVariableItem::MaxLength(length) = item {
            Some(*length)
        } else {
            None
        }
    };
    items.iter().find_map(stated).unwrap_or(0)
}

pub fn request(own_title: &AeTitle, called: &AeTitle, offers: &[Offer]) -> AssociationRQ {
    let context = |(id, (class, syntaxes)): (u8, &Offer)| PresentationContextProposed {
        id,
        abstract_syntax: class.to_string(),
        transfer_syntaxes: syntaxes.iter().map(ToString::to_string).collect(),
    };
    AssociationRQ {
        protocol_version: 1,
        calling_ae_title: own_title.as_str().into(),
        called_ae_title: called.as_str().into(),
        application_context_name: APPLICATION_CONTEXT.into(),
        presentation_contexts: (1..=u8::MAX).step_by(2).zip(offers).map(context).collect(),
        user_variables: introduction([]),
    }
}

/// The contexts that were accepted in a syntax that was offered.
pub fn agreed(request: &AssociationRQ, answer: &AssociationAC) -> Vec<Context> {
    let context = |result: &PresentationContextResult| {
        let proposed = request
            .presentation_contexts
            .iter()
            .find(|proposed| proposed.id == result.id)?;
        let syntax = proposed
            .transfer_syntaxes
            .iter()
            .find(|&syntax| syntax == unpadded(&result.transfer_syntax))?;
        Some(Context {
            id: result.id,
            abstract_syntax: proposed.abstract_syntax.clone(),
            transfer_syntax: syntax.clone(),
        })
    };
    answer
        .presentation_contexts
        .iter()
        .filter(|result| result.reason == Answer::Acceptance)
        .filter_map(context)
        .collect()
}

pub fn accept(request: &AssociationRQ) -> Accepted {
    // We only ever receive, so the requestor may be SCU and nothing else.
    let role = |item: &UserVariableItem| {
        let UserVariableItem::ScuScpRoleSelectionSubItem(class, roles) = item else {
            return None;
        };
        Some(UserVariableItem::ScuScpRoleSelectionSubItem(
            class.clone(),
            RequestorRoles {
                scu: roles.scu,
                scp: false,
            },
        ))
    };
    let user_variables = introduction(request.user_variables.iter().filter_map(role));
    let (mut results, mut contexts) = (Vec::new(), Vec::new());
    for proposed in &request.presentation_contexts {
        let (reason, transfer_syntax) = match choose_syntax(proposed) {
            Ok(syntax) => {
                contexts.push(Context {
                    id: proposed.id,
                    abstract_syntax: unpadded(&proposed.abstract_syntax).into(),
                    transfer_syntax: syntax.into(),
                });
                (Answer::Acceptance, syntax)
            }
            Err(reason) => (reason, uids::IMPLICIT_VR_LITTLE_ENDIAN),
        };
        results.push(PresentationContextResult {
            id: proposed.id,
            reason,
            transfer_syntax: transfer_syntax.into(),
        });
    }
    let answer = AssociationAC {
        protocol_version: 1,
        calling_ae_title: unpadded(&request.calling_ae_title).into(),
        called_ae_title: unpadded(&request.called_ae_title).into(),
        application_context_name: APPLICATION_CONTEXT.into(),
        presentation_contexts: results,
        user_variables,
    };
    Accepted {
        answer,
        contexts,
        peer_max_pdu: max_pdu(&request.user_variables),
    }
}

/// A refused CT would show as a failed export, so every storage class is taken, private ones too.
fn choose_syntax(proposed: &PresentationContextProposed) -> Result<&str, Answer> {
    let class = unpadded(&proposed.abstract_syntax);
    let stores = class.starts_with(COMPOSITE_STORAGE_ROOT)
        || OTHER_STORAGE.contains(&class)
        || !class.starts_with(STANDARD_ROOT);
    if !stores && class != uids::VERIFICATION {
        return Err(Answer::AbstractSyntaxNotSupported);
    }
    let mut offered = proposed
        .transfer_syntaxes
        .iter()
        .map(|syntax| unpadded(syntax));
    // The sender's first choice spares it from converting an image that we only discard.
    let may_be_plan = is_plan_class(class) || !class.starts_with(STANDARD_ROOT);
    let readable = offered
        .clone()
        .find(|syntax| may_be_plan && READABLE_SYNTAXES.contains(syntax));
    readable
        .or(offered.next().filter(|_| !is_plan_class(class)))
        .ok_or(Answer::TransferSyntaxesNotSupported)
}
