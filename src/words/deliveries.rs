//! Why a report has not reached its destination, for someone who is no programmer.

/// The system's words for a fault of the network or a share, in lower case, and ours.
const CAUSES: [(&str, &str); 12] = [
    (
        "connection refused",
        "nothing listens at its address and port. See that it is running",
    ),
    (
        "actively refused",
        "nothing listens at its address and port. See that it is running",
    ),
    (
        "no route to host",
        "its computer cannot be reached. See that it is on, and that no firewall is in the way",
    ),
    (
        "network is unreachable",
        "its network cannot be reached from this server",
    ),
    (
        "failed to lookup address",
        "its host name is not known. Check the spelling",
    ),
    (
        "no such host",
        "its host name is not known. Check the spelling",
    ),
    ("connection reset", "it broke off the connection"),
    ("broken pipe", "it broke off the connection"),
    (
        "no such file or directory",
        "it is not there. If it is on a share, see that it is mounted",
    ),
    ("permission denied", "the node lacks the permission"),
    ("no space left", "the disk is full"),
    ("no storage space", "the disk is full"),
];

/// Rewords a stored or fresh error. What it does not know, it keeps, without the system's number
/// for it.
pub fn in_plain_words(problem: &str) -> String {
    let problem = match problem.split_once(" (os error ") {
        Some((before, number)) => {
            let (_, after) = number.split_once(')').unwrap_or_default();
            format!("{before}{after}")
        }
        None => problem.into(),
    };

    // What was tried stays, and the cause after it is replaced.
    let after_colons = problem
        .rmatch_indices(": ")
        .map(|(at, colon)| at + colon.len());
    for start in after_colons.chain([0]) {
        let (attempt, cause) = problem.split_at(start);
        let cause = cause.to_lowercase();
        if let Some((_, plain)) = CAUSES.iter().find(|(words, _)| cause.contains(words)) {
            return format!("{attempt}{plain}");
        }
    }
    problem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_words_are_replaced_and_others_are_kept() {
        for (stored, shown) in [
            (
                "cannot connect: Connection refused (os error 111)",
                "cannot connect: nothing listens at its address and port. See that it is running",
            ),
            (
                "cannot connect: failed to lookup address information: Name or service not known",
                "cannot connect: its host name is not known. Check the spelling",
            ),
            (
                "cannot write in /mnt/a: Stale file handle (os error 116)",
                "cannot write in /mnt/a: Stale file handle",
            ),
            ("no answer within 10 s", "no answer within 10 s"),
        ] {
            assert_eq!(in_plain_words(stored), shown);
        }
    }
}
