//! The variables that send a command's calls to the proxy and have it trust the authority, and the files that they name.

use std::io;
use std::path::Path;

use pem::Pem;
use serde_json::json;
use tempfile::TempDir;
use tokio_rustls::rustls::pki_types::CertificateDer;

use super::hosts::LetThrough;

/// Clients differ in which letter case they read, so each is set in both.
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// It takes the place of the user's own list, because a host on that would get real calls.
const LOOPBACK: &str = "localhost,127.0.0.1,::1,127.0.0.0/8";
const ROOT_VARIABLES: [&str; 10] = [
    // OpenSSL, and so Python, Ruby and PHP. Also httpx, Go and rustls-native-certs.
    "SSL_CERT_FILE",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
/// A file with more roots than this holds the public ones, and not only the user's own.
const MAX_OWN_ROOTS: usize = 10;

const ROOTS_FILE: &str = "roots.pem";
const NODE_FILE: &str = "node.cjs";
const NODE_SCRIPT: &str = include_str!("node.cjs");

/// Dropping it removes the files.
pub(super) struct ProxyFiles {
    folder: TempDir,
}

impl ProxyFiles {
    pub fn write(authority: &CertificateDer<'static>, let_through: &[LetThrough]) -> io::Result<Self> {
        let mut roots = vec![authority.clone()];
        for root in other_roots(!let_through.is_empty()) {
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
        let roots: Vec<Pem> = roots.iter().map(|root| Pem::new("CERTIFICATE", root.to_vec())).collect();
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(ROOTS_FILE), pem::encode_many(&roots))?;
        std::fs::write(folder.path().join(NODE_FILE), NODE_SCRIPT)?;
        Ok(Self { folder })
    }

    pub fn variables(&self, proxy_url: &str, let_through: &[LetThrough]) -> Vec<(String, String)> {
        let path = |name: &str| self.folder.path().join(name).display().to_string();
        let mut variables = Vec::new();
        for (name, value) in
            PROXY_VARIABLES.map(|name| (name, proxy_url)).into_iter().chain([("NO_PROXY", LOOPBACK)])
        {
            variables.push((name.to_owned(), value.to_owned()));
            variables.push((name.to_lowercase(), value.to_owned()));
        }
        variables.extend(ROOT_VARIABLES.map(|name| (name.to_owned(), path(ROOTS_FILE))));

        // Node reads quotes and backslashes in NODE_OPTIONS as JSON writes them.
        let own_options = std::env::var("NODE_OPTIONS").unwrap_or_default();
        let options = format!("--require {} {own_options}", json!(path(NODE_FILE)));
        variables.push(("NODE_OPTIONS".to_owned(), options.trim_end().to_owned()));
        variables.push(("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned()));
        variables.push(("RETRYLAB_PROXY".to_owned(), proxy_url.to_owned()));
        let hosts: Vec<String> = let_through.iter().map(LetThrough::to_string).collect();
        variables.push(("RETRYLAB_LET_THROUGH".to_owned(), hosts.join(",")));
        variables
    }
}

/// What the command trusted before, which it still needs on loopback and for a host that is let through.
///
/// The public roots are kept only for such a host. Loading them takes some clients longer than all their calls do.
fn other_roots(with_public_roots: bool) -> Vec<CertificateDer<'static>> {
    let mut files: Vec<_> = ROOT_VARIABLES.iter().filter_map(std::env::var_os).collect();
    files.sort();
    files.dedup();
    let mut roots = Vec::new();
    for file in files {
        let in_file = rustls_native_certs::load_certs_from_paths(Some(Path::new(&file)), None).certs;
        if with_public_roots || in_file.len() <= MAX_OWN_ROOTS {
            roots.extend(in_file);
        }
    }
    if with_public_roots {
        roots.extend(rustls_native_certs::load_native_certs().certs);
    }
    roots
}
