//! From what was typed to an entry.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::field::{Field, Input, Need};
use super::page::Kind;
use crate::system::settings::editing::{Entry, Value};
use crate::system::settings::{AeTitle, Subnet, check_host_and_port};
use crate::web::form::Form;

const MOST_CHARS: usize = 4000;

/// `old` with the form's values. Keys that the form does not offer stay, and so does the spelling
/// of a value that was left alone. If anything is wrong, it gives a line for each such field.
pub fn read_entry(
    form: &Form,
    fields: &[Field],
    old: &Entry,
    roots: &[PathBuf],
) -> Result<Entry, Vec<String>> {
    let mut entry = old.clone();
    let mut problems = Vec::new();
    for field in fields.iter().filter(|field| field.input != Input::Secret) {
        match read_field(form, field, old.get(field.key), roots) {
            Ok(Some(value)) => entry.set(field.key, value),
            Ok(None) if field.need == Need::Required => {
                problems.push(format!("{}: this is needed.", field.label));
            }
            Ok(None) => entry.remove(field.key),
            Err(problem) => problems.push(format!("{}: {problem}.", field.label)),
        }
    }
    if problems.is_empty() {
        Ok(entry)
    } else {
        Err(problems)
    }
}

/// None if none was typed.
pub fn read_secret(form: &Form, kind: &Kind) -> Option<String> {
    let mut fields = kind.fields.iter();
    form.optional(fields.find(|field| field.input == Input::Secret)?.key)
}

fn read_field(
    form: &Form,
    field: &Field,
    old: Option<&Value>,
    roots: &[PathBuf],
) -> Result<Option<Value>, String> {
    let typed = form.all(field.key);
    if typed.iter().map(String::len).sum::<usize>() > MOST_CHARS {
        return Err(format!("it is over {MOST_CHARS} characters long"));
    }
    let text = form.text(field.key).replace(char::is_control, " ");

    match field.input {
        Input::AnyOf(_) | Input::Machines => Ok(list(typed, old)),
        Input::Tick(ticked) if !text.is_empty() => Ok(Some(Value::Flag(ticked))),
        Input::Tick(ticked) => Ok(old.filter(|old| **old != Value::Flag(ticked)).cloned()),
        input if old.is_some_and(|old| input.as_typed(old).trim() == text) => Ok(old.cloned()),
        _ if text.is_empty() => Ok(None),
        Input::Words => Ok(list(split(&text, &[',', ';']), old)),
        Input::Headings => Ok(list(split(&text, &[';']), old)),
        Input::Subnets => Ok(list(subnets(&text)?, old)),
        Input::Path => path(&text, roots).map(Some),
        input => single_value(input, text).map(Some),
    }
}

fn single_value(input: Input, text: String) -> Result<Value, String> {
    Ok(match input {
        Input::AeTitle => Value::text(AeTitle::try_from(text)?),
        Input::HostAndPort => {
            let address: String = text.split_whitespace().collect();
            check_host_and_port(&address)?;
            Value::Text(address)
        }
        Input::Number(unit) => Value::Number(number(&text, unit)?),
        Input::WholeNumber(unit) => match number(&text, unit)? {
            whole if whole.fract() == 0.0 && whole <= u16::MAX.into() => Value::Number(whole),
            _ => return Err(format!("it must be a whole number up to {}", u16::MAX)),
        },
        Input::Share => Value::Number(share(&text)?),
        _ => Value::Text(text),
    })
}

fn split(text: &str, separators: &[char]) -> Vec<String> {
    let items = text.split(separators).map(str::trim);
    items.map(String::from).collect()
}

/// The old items that stay come first, as they were written. None if there is no item.
fn list(typed: Vec<String>, old: Option<&Value>) -> Option<Value> {
    let old_items = old.map(Value::items).unwrap_or_default();
    let mut items = old_items.clone();
    items.retain(|item| typed.iter().any(|kept| kept == item.trim()));
    for item in typed {
        if !item.is_empty() && items.iter().all(|known| known.trim() != item) {
            items.push(item);
        }
    }
    if items == old_items {
        return old.cloned();
    }
    (!items.is_empty()).then_some(Value::List(items))
}

fn subnets(text: &str) -> Result<Vec<String>, String> {
    let items = split(text, &[',', ';', ' ']);
    for item in items.iter().filter(|item| !item.is_empty()) {
        Subnet::try_from(item.clone())?;
    }
    Ok(items)
}

/// Takes a decimal comma, and the unit after the number.
fn number(text: &str, unit: &str) -> Result<f64, String> {
    let compact: String = text.to_lowercase().split_whitespace().collect();
    let digits = compact.strip_suffix(&unit.to_lowercase());
    let digits = digits.unwrap_or(&compact);
    if let Some((whole, decimals)) = digits.split_once([',', '.'])
        && decimals.len() == 3
        && (1..100).contains(&whole.parse().unwrap_or(0))
    {
        return Err(format!(
            "{text} can be read in two ways; write it without a mark between thousands, or with \
             fewer decimals"
        ));
    }
    match digits.replace(',', ".").parse::<f64>() {
        Ok(number) if (0.0..1e9).contains(&number) => Ok(number.abs()),
        _ => Err(format!("{text:?} is not a number from 0 up")),
    }
}

fn share(text: &str) -> Result<f64, String> {
    let percent = number(text, "%")?;
    if percent > 100.0 {
        return Err("it must be from 0 to 100%".into());
    }
    if percent > 0.0 && percent <= 1.0 && !text.contains('%') {
        return Err(format!(
            "{text} could be a share or a percentage; write it with a % sign"
        ));
    }
    Ok((percent * 1e6).round() / 1e8)
}

/// A path that is not absolute starts at the first root. Whether it is allowed is not decided here.
fn path(text: &str, roots: &[PathBuf]) -> Result<Value, String> {
    // Windows puts quotes around a path that is copied.
    let text = text.trim_matches('"');
    if text.contains("://") || (text.contains('\\') && MAIN_SEPARATOR != '\\') {
        return Err("give the folder at which that share is mounted on the server".into());
    }
    let path = roots
        .first()
        .map_or(Path::new(""), PathBuf::as_path)
        .join(text);
    Ok(Value::text(path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::web::pages::settings::field::optional;

    fn read(input: Input, typed: &str, old: Option<Value>) -> Result<Option<Value>, String> {
        let form = Form::without_file(vec![("key".into(), typed.into())]);
        let field = optional("key", "Label", input);
        read_field(&form, &field, old.as_ref(), &["/mnt".into()])
    }

    fn texts(items: &[&str]) -> Value {
        Value::List(items.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for (input, typed, expected) in [
            (Input::Number("%"), " 92,5 % ", Value::Number(92.5)),
            (Input::Number("Gy"), "5gy", Value::Number(5.0)),
            (Input::Number("MU/min"), "1 400", Value::Number(1400.0)),
            (Input::Share, "7", Value::Number(0.07)),
            (Input::Share, "0,5%", Value::Number(0.005)),
            (Input::Words, "SRS, SBRT;, SRS", texts(&["SRS", "SBRT"])),
            (Input::Headings, "a, %; b", texts(&["a, %", "b"])),
            (
                Input::Subnets,
                "::1  10.0.0.0/8",
                texts(&["::1", "10.0.0.0/8"]),
            ),
            (Input::HostAndPort, "pacs : 104", Value::text("pacs:104")),
            (Input::Path, "qa", Value::text("/mnt/qa")),
        ] {
            assert_eq!(read(input, typed, None), Ok(Some(expected)), "{typed}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (input, typed) in [
            (Input::Number("MU/min"), "1,400"),
            (Input::Number("Gy"), "500 cGy"),
            (Input::Number("%"), "NaN"),
            (Input::WholeNumber("s"), "1.5"),
            (Input::Share, "0.1"),
            (Input::Subnets, "10.0.0"),
            (Input::Path, r"\\server\qa"),
        ] {
            assert!(read(input, typed, None).is_err(), "{typed}");
        }
    }

    #[test]
    fn what_was_left_alone_stays_as_written() {
        let with_comma = Some(texts(&["a,b"]));
        assert_eq!(
            read(Input::Words, "a,b", with_comma.clone()),
            Ok(with_comma)
        );
        let relative = Some(Value::text("qa"));
        assert_eq!(read(Input::Path, "qa", relative.clone()), Ok(relative));
        let extended = read(Input::Words, "SRS, SRT", Some(texts(&[" SRS"])));
        assert_eq!(extended, Ok(Some(texts(&[" SRS", "SRT"]))));
    }
}
