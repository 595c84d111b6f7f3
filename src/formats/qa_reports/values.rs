//! Picks a value out of a longer text, and leaves it as it is printed.

use super::error::Fault;

/// The date at the start of the text, with its time if it has one. A user's name may follow.
pub fn leading_date(text: &str) -> String {
    let mut words = text.split_whitespace().peekable();
    let mut date = Vec::new();
    // Day, month and year may be one word, two or three.
    let mut parts = 0;
    while parts < 3
        && let Some(word) = words.next()
    {
        let pieces = word.split(|character: char| !character.is_alphanumeric());
        parts += pieces.filter(|piece| !piece.is_empty()).count();
        date.push(word);
    }
    if let Some(time) = words.next_if(|word| is_time(word)) {
        date.push(time);
        date.extend(words.next_if(|word| is_am_or_pm(word)));
    }
    date.join(" ")
}

fn is_time(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit()) && word.contains(':')
}

fn is_am_or_pm(word: &str) -> bool {
    matches!(word.replace('.', "").to_lowercase().as_str(), "am" | "pm")
}

/// The number that comes just before the first `unit` in the text. Empty if there is none.
pub fn number_before(text: &str, unit: &str) -> String {
    let Some((before, _)) = text.split_once(unit) else {
        return String::new();
    };
    // All of the word is taken, so that "1O.5" is refused later and not read as ".5".
    let word = before.trim_end().rsplit([' ', '±', '(']).next();
    word.unwrap_or_default().into()
}

/// A second look at a rate, where the report also counts its points. A value that was taken from
/// the wrong place would not pass it.
pub fn check_against_counts(percent: &str, failed: &str, total: &str) -> Result<(), Fault> {
    let percent = percent.trim_end_matches(['%', ' ']).replace(',', ".");
    if let Ok(percent) = percent.parse::<f64>()
        && let Some(failed) = count(failed)
        && let Some(total) = count(total)
        && total > 0.0
        // Enough for a rate that is cut to a whole number.
        && (100.0 * (1.0 - failed / total) - percent).abs() >= 1.0
    {
        return Err(Fault::RateAgainstCounts);
    }
    Ok(())
}

/// Reads "1,405" or "891 ( 63.4 %)".
fn count(text: &str) -> Option<f64> {
    let number = text.split('(').next()?;
    number.replace([',', '.', '\'', ' '], "").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_parted_from_what_follows_it() {
        for date in [
            "1/19/2018 4:42 PM",
            "22.11.2017 15:57",
            "11/20/2020",
            "26 Nov 2020 12:01:19",
            "2021. 01. 15. 12:56:44",
        ] {
            assert_eq!(leading_date(&format!("{date}  planning 2")), date);
        }
    }

    #[test]
    fn a_rate_must_fit_its_counts() {
        // 1 - 63/1386 is 95.45%.
        assert_eq!(check_against_counts("95,5", "63", "1.386"), Ok(()));
        assert_eq!(
            check_against_counts("63", "63", "1,386"),
            Err(Fault::RateAgainstCounts)
        );
    }
}
