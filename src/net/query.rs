//! Sends C-FIND and C-MOVE to an archive, one request at a time over one association.
//!
//! Only the Study Root model is used, since ARIA lists no other. The plans that a C-MOVE brings
//! do not pass through here: the archive sends them to our listener.

use std::time::Duration;

use dicom_dictionary_std::uids;
use tokio::time::timeout;

use super::sender::{Association, Response, ScuError, network};
use crate::formats::dicom::dimse::{C_FIND, C_MOVE, Command, Status};
use crate::formats::dicom::identifier::{self, Answer, PatientKey, Query, Series, Uid};
use crate::formats::dicom::object::SENDING_SYNTAXES;
use crate::system::settings::{AeTitle, Archive};

const FIND: &str = uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND;
const MOVE: &str = uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_MOVE;
/// An archive that keeps responding still has to end a request in this time.
pub const LONGEST_REQUEST: Duration = Duration::from_secs(30 * 60);
const MAX_ANSWERS: usize = 200_000;
/// The patient whom `psqa check` looks for.
const NOBODY: &str = "PSQA-CHECK";

pub struct Session {
    association: Association,
    our_title: AeTitle,
}

/// How the archive ended a request.
#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub status: Status,
    pub comment: String,
}

pub struct Found {
    pub answers: Vec<Answer>,
    /// Unless it is Success, there may be more matches than answers.
    pub ending: Ending,
}

pub struct Moved {
    /// How many objects the archive has sent, if it says.
    pub count: Option<usize>,
    pub ending: Ending,
}

impl Ending {
    fn of(response: Response) -> Self {
        Self {
            status: response.status,
            comment: response.command.error_comment,
        }
    }

    pub fn is_success(&self) -> bool {
        self.status == Status::SUCCESS
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.status)?;
        if !self.comment.is_empty() {
            write!(f, " ({})", self.comment)?;
        }
        Ok(())
    }
}

impl Session {
    pub async fn open(our_title: &AeTitle, archive: &Archive) -> Result<Self, ScuError> {
        let offers = [(FIND, &SENDING_SYNTAXES[..]), (MOVE, &SENDING_SYNTAXES[..])];
        let mut association = Association::open(our_title, &archive.peer, &offers).await?;
        for (class, name) in [(FIND, "C-FIND"), (MOVE, "C-MOVE")] {
            if association.syntax_for(class).is_none() {
                association.release().await;
                return Err(network(format!("it does not offer us Study Root {name}")));
            }
        }
        association.set_timeout(archive.timeout);
        Ok(Self {
            association,
            our_title: our_title.clone(),
        })
    }

    pub async fn find(&mut self, query: &Query<'_>) -> Result<Found, ScuError> {
        let syntax = self.syntax_for(FIND)?;
        let keys = query.to_bytes(&syntax).map_err(network)?;
        self.association
            .send_request(command(C_FIND, FIND), &keys)
            .await?;

        in_time(async {
            let mut answers = Vec::new();
            loop {
                let response = self.association.next_response(C_FIND).await?;
                if !response.status.is_pending() {
                    return Ok(Found {
                        answers,
                        ending: Ending::of(response),
                    });
                }
                if answers.len() == MAX_ANSWERS {
                    return Err(network(format!(
                        "it has over {MAX_ANSWERS} answers to one query"
                    )));
                }
                // A damaged answer counts as one without a UID, which the caller must report.
                answers.push(Answer::parse(&response.data_set, &syntax).unwrap_or_default());
            }
        })
        .await
    }

    /// Has the archive send these instances to our own AE title.
    pub async fn move_to_us(
        &mut self,
        series: &Series,
        instances: &[Uid],
    ) -> Result<Moved, ScuError> {
        let syntax = self.syntax_for(MOVE)?;
        let keys = identifier::to_move(series, instances, &syntax).map_err(network)?;
        let request = Command {
            move_destination: self.our_title.to_string(),
            ..command(C_MOVE, MOVE)
        };
        self.association.send_request(request, &keys).await?;

        in_time(async {
            loop {
                let response = self.association.next_response(C_MOVE).await?;
                if !response.status.is_pending() {
                    return Ok(Moved {
                        count: response.command.objects_moved,
                        ending: Ending::of(response),
                    });
                }
            }
        })
        .await
    }

    pub async fn release(self) {
        self.association.release().await;
    }

    fn syntax_for(&self, class: &str) -> Result<String, ScuError> {
        let syntax = self.association.syntax_for(class);
        syntax.map(String::from).ok_or(ScuError::NothingAccepted)
    }
}

fn command(field: u16, class: &str) -> Command {
    Command {
        field,
        sop_class_uid: class.into(),
        has_data_set: true,
        ..Command::default()
    }
}

async fn in_time<T>(responses: impl Future<Output = Result<T, ScuError>>) -> Result<T, ScuError> {
    let minutes = LONGEST_REQUEST.as_secs() / 60;
    match timeout(LONGEST_REQUEST, responses).await {
        Ok(outcome) => outcome,
        Err(_) => Err(network(format!(
            "it took over {minutes} minutes for one request"
        ))),
    }
}

/// Looks for a patient who does not exist. Whether the archive can reach us shows only when a plan
/// is moved.
pub async fn probe(our_title: &AeTitle, archive: &Archive) -> Result<(), ScuError> {
    let mut session = Session::open(our_title, archive).await?;
    for nobody in PatientKey::all_for(NOBODY) {
        let Found { ending, .. } = session.find(&Query::StudiesOf(&nobody)).await?;
        if !ending.is_success() {
            return Err(network(format!("it answered a query with {ending}")));
        }
    }
    session.release().await;
    Ok(())
}
