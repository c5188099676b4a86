//! The flags and the parsers of values that several commands share.

use std::ops::RangeInclusive;

use clap::Args;
use retrylab_mock_service::Micros;

use crate::core::error::{Error, Result};
use crate::core::input::{duration, word};

#[derive(Args)]
pub struct Strategies {
    /// Names, strategy files, folders or `all` [default: blind,idempotent,agentic]
    #[arg(id = "strategies", long = "strategy", short = 's', value_name = "A,B")]
    pub names: Vec<String>,
}

#[derive(Args)]
pub struct Servers {
    /// Names of server designs, design files or `all` [default: transactional]
    #[arg(id = "servers", long = "server", value_name = "A,B")]
    pub designs: Vec<String>,
}

/// A parser for a whole number, whose error gives the valid range.
pub fn whole(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64> + Clone {
    move |text| word::whole("it", text, range.clone())
}

pub fn positive_duration(text: &str) -> Result<Micros> {
    match duration::parse(text)? {
        0 => Err(Error::new("it must be longer than 0s")),
        span => Ok(span),
    }
}
