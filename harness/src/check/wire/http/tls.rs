//! TLS to a user's service, trusting the system's roots or those in `SSL_CERT_FILE`.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    self, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, crypto,
};

pub(super) const CUT_HANDSHAKE: &str = "the connection was closed during the TLS handshake";
pub(super) const NOT_TLS: &str = "what it answered is not TLS";

static CONNECTOR: LazyLock<Result<TlsConnector, String>> =
    LazyLock::new(|| connector().map_err(|cause| cause.to_string()));

pub(super) async fn secure(host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    CONNECTOR.clone().map_err(io::Error::other)?.connect(name, stream).await.map_err(in_plain_words)
}

/// What TLS itself had against a connection, if that is why it failed.
pub fn tls_error(cause: &io::Error) -> Option<&rustls::Error> {
    cause.get_ref()?.downcast_ref()
}

fn in_plain_words(cause: io::Error) -> io::Error {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match (cause.kind(), tls_error(&cause)) {
        (UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe, _) => {
            io::Error::other(CUT_HANDSHAKE)
        }
        (_, Some(rustls::Error::InvalidMessage(_))) => io::Error::other(NOT_TLS),
        _ => cause,
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would slow the first build")]
pub fn tls_provider() -> Arc<crypto::CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

fn connector() -> Result<TlsConnector, Box<dyn Error>> {
    if let Some(file) =
        std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty() && !Path::new(file).exists())
    {
        return Err(
            format!("SSL_CERT_FILE names {}, and there is no such certificate file", file.display()).into()
        );
    }
    let trusted = rustls_native_certs::load_native_certs().certs;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.clone());
    if roots.is_empty() {
        return Err("no trusted certificate was found".into());
    }
    let provider = tls_provider();
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&provider)).build()?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let verifier = Arc::new(Verifier { usual, trusted });
    Ok(Arc::new(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()).into())
}

/// The usual checks, but a server may also show a trusted authority's own certificate, as curl allows.
/// `openssl req -x509` makes such a one, and most development servers use it.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(shown, intermediates, name, ocsp, now) {
            // The dates are checked before this error can arise, and the name after.
            Err(error) if error.to_string().contains("CaUsedAsEndEntity") => {
                if !self.trusted.contains(shown) {
                    return Err(rustls::CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(shown)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
