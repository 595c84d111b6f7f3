//! Picking values out of the program's JSON and CSV.

use std::collections::HashMap;

use serde_json::Value;

/// Each row's cells, by their headings.
pub fn csv_rows(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// The codes of the reasons for its verdict.
pub fn codes(assessment: &Value) -> Vec<&str> {
    let reasons = assessment["reasons"].as_array().unwrap();
    reasons
        .iter()
        .map(|reason| reason["code"].as_str().unwrap())
        .collect()
}

pub fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}
