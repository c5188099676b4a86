//! Records as CSV, with the names of their fields as the header.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::core::input::printable;

pub fn render(records: &[impl Serialize]) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (index, record) in records.iter().enumerate() {
        // The csv crate cannot serialise a struct with flattened fields, so it goes through a map.
        let fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(record)?)?;
        if index == 0 {
            writer.write_record(fields.keys().map(|name| text(name)))?;
        }
        writer.write_record(fields.values().map(field))?;
    }
    let bytes = writer.into_inner().map_err(|cause| cause.into_error())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(string) => text(string),
        other => other.to_string(),
    }
}

fn text(text: &str) -> String {
    let text = printable(text);
    // A spreadsheet would run this as a formula.
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
