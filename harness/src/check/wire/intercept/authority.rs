//! The certificate authority of one check, and the certificate that it makes for each host.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, KeyUsagePurpose,
};
use retrylab_mock_service::http::lock;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::CertificateDer;

use crate::check::wire::http::tls_provider;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A command that asks for ever more hosts must not fill memory.
const MAX_HOSTS_REMEMBERED: usize = 1_000;

type Failure = Box<dyn Error + Send + Sync>;

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    by_host: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> Result<Self, Failure> {
        let mut params = certificate_params("retrylab, for one check", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { issuer, by_host: Mutex::default() })
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.issuer.der()
    }

    /// The settings of a TLS server that passes for `host`, which is a name or an IP address.
    pub fn server_for(&self, host: &str) -> Result<Arc<ServerConfig>, Failure> {
        let mut by_host = lock(&self.by_host);
        if let Some(known) = by_host.get(host) {
            return Ok(Arc::clone(known));
        }
        let server = Arc::new(self.new_server(host)?);
        if by_host.len() < MAX_HOSTS_REMEMBERED {
            by_host.insert(host.to_owned(), Arc::clone(&server));
        }
        Ok(server)
    }

    fn new_server(&self, host: &str) -> Result<ServerConfig, Failure> {
        let mut params = certificate_params("retrylab", vec![host.to_owned()])?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python verifies strictly from 3.13 on, and then wants this extension.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;

        let mut server = ServerConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        server.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        // A client that sends and leaves without reading a ticket would reset the connection, and could lose its request.
        server.send_tls13_tickets = 0;
        Ok(server)
    }
}

/// Some clients refuse a certificate that lasts for years, so it lasts for a week.
fn certificate_params(name: &str, hosts: Vec<String>) -> Result<CertificateParams, Failure> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + 7 * DAY).into();
    Ok(params)
}
