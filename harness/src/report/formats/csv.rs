//! Records as CSV, with the first record's field names as the header.

use std::io;

use serde_json::{Map, Value};

use crate::report::views::phrase::printable;

pub fn render(records: &[Map<String, Value>]) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(records.iter().take(1).flat_map(Map::keys))?;
    for record in records {
        writer.write_record(record.values().map(field))?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|cause| cause.into_error())?).into_owned())
}

fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run this as a formula.
        Value::String(text) if text.starts_with(['=', '+', '-', '@']) => format!("'{}", printable(text)),
        Value::String(text) => printable(text),
        other => other.to_string(),
    }
}
