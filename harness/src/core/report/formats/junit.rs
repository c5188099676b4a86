//! JUnit XML, as CI systems read it. It has no clock times, so equal results give equal bytes.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use super::text;
use crate::core::input::printable;
use crate::core::report::document::{Case, Problem, Suite};

type Xml = Writer<Vec<u8>>;

pub fn render(suites: &[Suite]) -> io::Result<String> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    open_group(&mut xml, "testsuites", "retrylab", suites)?;
    for suite in suites {
        open_group(&mut xml, "testsuite", &suite.name, std::slice::from_ref(suite))?;
        for case in &suite.cases {
            write_case(&mut xml, &suite.name, case)?;
        }
        if !suite.assumes.is_empty() {
            let lines = suite.assumes.iter().map(|sentence| format!("Assumes: {}\n", printable(sentence)));
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&lines.collect::<String>()))?;
        }
        xml.write_event(Event::End(BytesEnd::new("testsuite")))?;
    }
    xml.write_event(Event::End(BytesEnd::new("testsuites")))?;
    Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n")
}

/// Writes a start tag that has the totals of `suites`.
fn open_group(xml: &mut Xml, element: &str, name: &str, suites: &[Suite]) -> io::Result<()> {
    let cases: Vec<&Case> = suites.iter().flat_map(|suite| &suite.cases).collect();
    let mut tag = BytesStart::new(element);
    tag.push_attribute(("name", &*printable(name)));
    tag.push_attribute(("tests", &*cases.len().to_string()));
    for (attribute, wanted) in
        [("failures", Problem::Failure), ("errors", Problem::Error), ("skipped", Problem::Skipped)]
    {
        // Jenkins' junit-10.xsd has no such attribute on the outer element.
        if element == "testsuites" && wanted == Problem::Skipped {
            continue;
        }
        let count = cases
            .iter()
            .filter(|case| matches!(case.problem, Some((problem, _)) if problem == wanted))
            .count();
        tag.push_attribute((attribute, &*count.to_string()));
    }
    xml.write_event(Event::Start(tag))
}

fn write_case(xml: &mut Xml, suite: &str, case: &Case) -> io::Result<()> {
    let attributes = [("classname", &*printable(suite)), ("name", &*printable(&case.name))];
    xml.write_event(Event::Start(BytesStart::new("testcase").with_attributes(attributes)))?;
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
    element.write_text_content(BytesText::new(&text::plain(&case.details)))?;
    xml.write_event(Event::End(BytesEnd::new("testcase")))
}
