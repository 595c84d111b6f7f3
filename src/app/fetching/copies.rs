//! The rule for a copy that could be the archive's answer or somebody's export.
//!
//! Each request brings one copy at most. So a copy more than we asked for is an export, and one
//! that the archive says it has sent is history. Between the two lies doubt.

use serde::{Deserialize, Serialize};

/// What the archive said of our request for one plan.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Sent,
    /// The request was never made, or it was refused before anything could be sent.
    NotSent,
    /// No copy will follow. One may have come all the same, if the archive missed our answer.
    Failed,
    /// The connection or the fetch ended first.
    Unknown,
}

/// All that is known of one UID.
pub struct Count {
    pub reply: Reply,
    /// Earlier requests that may still bring a copy.
    pub owed: usize,
    /// Copies that cannot be exports: they name us as their originator, or come from no sender.
    pub certain: usize,
    pub uncertain: usize,
    /// The uncertain copies are not all the same revision.
    pub differ: bool,
    /// The archive names us in what it moves, which the uncertain copies do not.
    pub names_originator: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Judgement {
    History,
    Export,
    /// It is kept as history, with an alert.
    InDoubt,
}

impl Count {
    /// Of the uncertain copies.
    pub fn judgement(&self) -> Judgement {
        let copies = self.certain + self.uncertain;
        if self.reply == Reply::Sent && copies == 1 {
            // An archive that used to name us has changed, or else its own copy is yet to come.
            return match self.names_originator {
                true => Judgement::InDoubt,
                false => Judgement::History,
            };
        }
        if self.names_originator || self.certain >= self.requests() {
            return Judgement::Export;
        }
        // Of two revisions, we could not say which was exported.
        if copies > self.requests() && !self.differ {
            return Judgement::Export;
        }
        Judgement::InDoubt
    }

    /// How many copies may yet come.
    pub fn still_owed(&self) -> usize {
        let are_all_exports = self.names_originator && self.judgement() == Judgement::Export;
        let answers = if are_all_exports {
            self.certain
        } else {
            self.certain + self.uncertain
        };
        let ended = usize::from(self.reply == Reply::Failed);
        self.requests().saturating_sub(answers.max(ended))
    }

    fn requests(&self) -> usize {
        self.owed + usize::from(self.reply != Reply::NotSent)
    }
}

#[cfg(test)]
mod tests {
    use super::Judgement::{Export, History, InDoubt};
    use super::Reply::{Failed, NotSent, Sent, Unknown};
    use super::*;

    fn one_copy(reply: Reply) -> Count {
        Count {
            reply,
            owed: 0,
            certain: 0,
            uncertain: 1,
            differ: false,
            names_originator: false,
        }
    }

    #[test]
    fn a_copy_is_judged_by_counting() {
        let cases = [
            ("the archive sent it", one_copy(Sent), History, 0),
            ("it never was sent", one_copy(NotSent), Export, 0),
            ("the line dropped", one_copy(Unknown), InDoubt, 0),
            ("it says that it failed", one_copy(Failed), InDoubt, 0),
            (
                "two came",
                Count {
                    uncertain: 2,
                    ..one_copy(Sent)
                },
                Export,
                0,
            ),
            (
                "beside ours",
                Count {
                    certain: 1,
                    ..one_copy(Sent)
                },
                Export,
                0,
            ),
            (
                "two revisions",
                Count {
                    uncertain: 2,
                    differ: true,
                    ..one_copy(Sent)
                },
                InDoubt,
                0,
            ),
            (
                "it comes late",
                Count {
                    owed: 1,
                    ..one_copy(NotSent)
                },
                InDoubt,
                0,
            ),
            (
                "a retry worked",
                Count {
                    owed: 1,
                    ..one_copy(Sent)
                },
                History,
                1,
            ),
            (
                "a retry and a late one",
                Count {
                    owed: 1,
                    uncertain: 2,
                    ..one_copy(Sent)
                },
                InDoubt,
                0,
            ),
            (
                "ours would name us",
                Count {
                    names_originator: true,
                    ..one_copy(Unknown)
                },
                Export,
                1,
            ),
            (
                "it names us no more",
                Count {
                    names_originator: true,
                    ..one_copy(Sent)
                },
                InDoubt,
                0,
            ),
        ];
        for (case, count, judgement, owed) in cases {
            assert_eq!(
                (count.judgement(), count.still_owed()),
                (judgement, owed),
                "{case}"
            );
        }
    }
}
