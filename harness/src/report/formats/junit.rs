//! JUnit XML, as CI systems read it. It has no clock times, so equal results give equal bytes.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::text;
use crate::report::document::Document;
use crate::report::views::phrase::printable;

pub struct Suite {
    pub name: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub name: String,
    pub problem: Option<(Problem, String)>,
    pub details: Document,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    Failure,
    /// The check was inconclusive.
    Error,
    Skipped,
}

pub fn render(suites: &[Suite]) -> io::Result<String> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all_cases = suites.iter().flat_map(|suite| &suite.cases);
    group(&mut xml, "testsuites", "retrylab", all_cases, |xml| {
        suites.iter().try_for_each(|suite| {
            group(xml, "testsuite", &suite.name, suite.cases.iter(), |xml| {
                suite.cases.iter().try_for_each(|content| case(xml, &suite.name, content))
            })
        })
    })?;
    Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n")
}

fn group<'a>(
    xml: &mut Writer<Vec<u8>>,
    element: &str,
    name: &str,
    cases: impl Iterator<Item = &'a Case>,
    content: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>,
) -> io::Result<()> {
    let problems: Vec<Option<Problem>> =
        cases.map(|case| case.problem.as_ref().map(|(problem, _)| *problem)).collect();
    let count = |wanted| problems.iter().filter(|problem| **problem == Some(wanted)).count().to_string();
    let attributes = [
        ("name", printable(name)),
        ("tests", problems.len().to_string()),
        ("failures", count(Problem::Failure)),
        ("errors", count(Problem::Error)),
        ("skipped", count(Problem::Skipped)),
    ];
    let attributes = attributes.iter().map(|(key, value)| (*key, value.as_str()));
    xml.create_element(element).with_attributes(attributes).write_inner_content(content).map(drop)
}

fn case(xml: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> io::Result<()> {
    let details = text::plain(&case.details);
    let element = xml
        .create_element("testcase")
        .with_attributes([("classname", &*printable(suite)), ("name", &*printable(&case.name))]);
    let written = element.write_inner_content(|xml| {
        let element = match &case.problem {
            None => xml.create_element("system-out"),
            Some((problem, message)) => {
                let name = match problem {
                    Problem::Failure => "failure",
                    Problem::Error => "error",
                    Problem::Skipped => "skipped",
                };
                xml.create_element(name).with_attribute(("message", &*printable(message)))
            }
        };
        element.write_text_content(BytesText::new(&details)).map(drop)
    });
    written.map(drop)
}
