//! Telling a settings file that is only half saved.

/// Whether `new` stops where `old` went on, and lacks all that followed.
///
/// The first half of a settings file is often valid by itself, and has lost its rules and
/// destinations. Deleting the last entries on purpose looks the same, so such a file is not
/// refused: it only has to stay unchanged for longer before the node takes it.
pub fn looks_cut_off(old: &str, new: &str) -> bool {
    let old = settings_lines(old);
    let new = settings_lines(new);
    let Some(old_end) = old.last() else {
        return false;
    };
    let Some(new_end) = new.last() else {
        return true;
    };

    let has_lost_the_end = occurrences(&new, old_end) < occurrences(&old, old_end);
    // The last line may itself be cut short.
    let stops_at_an_old_line = old.iter().any(|line| line.starts_with(new_end));
    has_lost_the_end && stops_at_an_old_line
}

fn occurrences(lines: &[&str], wanted: &str) -> usize {
    lines.iter().filter(|line| **line == wanted).count()
}

/// The lines that are neither blank nor comments.
fn settings_lines(text: &str) -> Vec<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "data_dir = 'data'\n[node]\n# Rules\n\
        [[always_measure]]\nname = 'a'\n\
        [[always_measure]]\nname = 'b'\n\
        [qa]\nsample_share = 0.15";

    #[test]
    fn every_beginning_of_a_file_looks_cut_off_even_after_an_edit() {
        let edited = WHOLE.replace("'data'", "'elsewhere'");
        for length in 0..WHOLE.len() {
            assert!(looks_cut_off(WHOLE, &WHOLE[..length]), "{length}");
        }
        for length in edited.find("[node]").unwrap() + 1..edited.len() {
            assert!(looks_cut_off(WHOLE, &edited[..length]), "{length}");
        }
    }

    #[test]
    fn an_addition_a_changed_value_and_a_removal_from_the_middle_do_not_look_cut_off() {
        let without_a_rule = WHOLE.replace("[[always_measure]]\nname = 'a'\n", "");
        for new in [
            format!("{WHOLE}\n[report]"),
            WHOLE.replace("0.15", "0.2"),
            without_a_rule,
            WHOLE.into(),
        ] {
            assert!(!looks_cut_off(WHOLE, &new), "{new}");
        }
    }
}
