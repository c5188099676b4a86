//! The flags that say how the effects in the user's own service are counted.

use hyper::HeaderMap;
use retrylab_mock_service::Micros;

use super::counter::Counter;
use crate::check::wire::http::{Endpoint, parse_headers};
use crate::check::wire::template::has_placeholder;
use crate::core::error::Result;

#[derive(clap::Args)]
pub struct Counting {
    /// A URL that lists your service's items as JSON
    #[arg(long, value_name = "URL", conflicts_with = "count_cmd")]
    list_url: Option<String>,
    /// A shell command that prints how many there are
    #[arg(long, value_name = "CMD")]
    pub count_cmd: Option<String>,
    /// A header for retrylab's own requests to your service, such as its credentials; repeatable
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'")]
    headers: Vec<String>,
}

impl Counting {
    pub fn headers(&self) -> Result<HeaderMap> {
        parse_headers("--header", &self.headers)
    }

    /// The headers go to the list only if it has the origin of `service`.
    pub fn effects(
        &self,
        service: &Endpoint,
        allow_remote: bool,
        timeout: Micros,
    ) -> Result<Option<Counter>> {
        Ok(match (&self.list_url, &self.count_cmd) {
            (Some(url), _) => {
                let url = Endpoint::parse("--list-url", url)?.guard(allow_remote)?;
                let mut headers = HeaderMap::new();
                for (name, value) in &self.headers()? {
                    // A header with a placeholder belongs to one write.
                    if url.same_origin(service) && !value.to_str().is_ok_and(has_placeholder) {
                        headers.append(name, value.clone());
                    }
                }
                Some(Counter::List(url, headers, timeout))
            }
            (None, Some(line)) => Some(Counter::Command(line.clone(), timeout)),
            (None, None) => None,
        })
    }

    /// The path of `--list-url`, if that is on the server which retrylab starts.
    fn own_path(&self) -> Option<&str> {
        let url = self.list_url.as_deref()?;
        if url.starts_with('/') { Some(url) } else { Some(url.split_once(":{port}")?.1) }
    }

    /// For a program that retrylab starts. Also returns whether the list is that program's own, and so moves
    /// with its port. `service` is the one that the headers are for, if they are not for the list alone.
    pub fn effects_of_command(
        &self,
        service: Option<&Endpoint>,
        allow_remote: bool,
        timeout: Micros,
    ) -> Result<(Option<Counter>, bool)> {
        let own_list = self.own_path().filter(|_| service.is_some());
        let list_url = own_list.map(|path| format!("http://127.0.0.1{path}")).or(self.list_url.clone());
        let list = Endpoint::parse("--list-url", list_url.as_deref().unwrap_or("http://127.0.0.1"))?;
        let resolved = Self { list_url, count_cmd: self.count_cmd.clone(), headers: self.headers.clone() };
        Ok((resolved.effects(service.unwrap_or(&list), allow_remote, timeout)?, own_list.is_some()))
    }

    pub fn is_given(&self) -> bool {
        self.list_url.is_some() || self.count_cmd.is_some() || !self.headers.is_empty()
    }
}
