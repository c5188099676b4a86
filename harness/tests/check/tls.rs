use std::io::{Read, Write};
use std::sync::{Arc, mpsc};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::support::http::Server;
use crate::support::stub;
use crate::support::{Folder, command, finish};

/// Puts TLS in front of `backend`, with a certificate like that of `openssl req -x509`. Returns its URL and the certificate.
#[allow(deprecated, reason = "ring is the provider that retrylab is built with")]
pub(super) fn front(backend: &str, name: &str, last_year: i32) -> (String, String) {
    let (key, mut params) =
        (KeyPair::generate().unwrap(), CertificateParams::new([name.to_owned()]).unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(last_year, 1, 1);
    let certificate = params.self_signed(&key).unwrap();
    let config = ServerConfig::builder_with_provider(crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        );
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (url, backend) =
        (format!("https://{}", listener.local_addr().unwrap()), backend.replace("http://", ""));
    std::thread::spawn(move || {
        runtime.block_on(async {
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, backend) = (acceptor.accept(stream), backend.clone());
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(
                        &mut handshake.await?,
                        &mut TcpStream::connect(backend).await?,
                    )
                    .await
                });
            }
        })
    });
    (url, certificate.pem())
}

#[test]
fn a_certificate_has_to_be_trusted_in_date_and_for_this_host() {
    let server = Server::start("serve --quiet");
    let stranger = front(&server.url, "127.0.0.1", 4000).1;
    for (name, last_year, trusted, code, words) in [
        ("127.0.0.1", 4000, "own.pem", 0, "Passed"),
        ("127.0.0.1", 4000, "stranger.pem", 3, "set SSL_CERT_FILE"),
        ("127.0.0.1", 4000, "missing.pem", 3, "SSL_CERT_FILE names missing.pem"),
        ("127.0.0.1", 2000, "own.pem", 3, "expired"),
        ("other.example", 4000, "own.pem", 3, "not valid for name"),
    ] {
        let (url, certificate) = front(&server.url, name, last_year);
        let folder = Folder::new().with("own.pem", certificate).with("stranger.pem", &stranger);
        let mut check = command(
            &folder.0,
            &format!("check-server {url}/tickets --body subject={{marker}} --probe repeat"),
        );
        check.env("SSL_CERT_FILE", trusted).env_remove("SSL_CERT_DIR");
        finish(check, "").exits(code).says(words);
    }
}

/// A proxy that leads every tunnel to `backend`. Returns its address, and each request with its credentials.
fn tunnelling_proxy(backend: &str) -> (String, mpsc::Receiver<String>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, backend) = (listener.local_addr().unwrap().to_string(), backend.replace("https://", ""));
    let (log, seen) = mpsc::channel();
    let pipe = |mut from: std::net::TcpStream, mut to: std::net::TcpStream| {
        std::thread::spawn(move || std::io::copy(Read::by_ref(&mut from), &mut to));
    };
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let request = stub::read(&client).unwrap();
            let credentials = request.header("proxy-authorization");
            let _ = log.send(format!("{} {credentials}", request.line));
            if credentials.is_empty() {
                client.write_all(b"HTTP/1.1 407 Who\r\n\r\n").unwrap();
                continue;
            }
            client.write_all(b"HTTP/1.1 200 OK\r\nServer: test\r\n\r\n").unwrap();
            let service = std::net::TcpStream::connect(&backend).unwrap();
            pipe(client.try_clone().unwrap(), service.try_clone().unwrap());
            pipe(service, client);
        }
    });
    (address, seen)
}

#[test]
fn https_goes_through_the_proxy_of_the_environment() {
    let server = Server::start("serve --quiet");
    let (url, certificate) = front(&server.url, "shop.example", 4000);
    let (proxy, seen) = tunnelling_proxy(&url);
    let folder = Folder::new().with("own.pem", certificate);
    let check = |proxy: String| {
        let line =
            "check-server https://shop.example/tickets --allow-remote --body subject={marker} --probe repeat";
        let mut check = command(&folder.0, line);
        check.env_remove("no_proxy").env_remove("NO_PROXY").env_remove("https_proxy");
        check.env("SSL_CERT_FILE", "own.pem").env("HTTPS_PROXY", proxy);
        finish(check, "")
    };
    check(format!("http://me:p%40ss@{proxy}/")).exits(0).says("Passed");
    assert_eq!(seen.recv().unwrap(), "CONNECT shop.example:443 Basic bWU6cEBzcw==");
    check(format!("me:p@s#s@{proxy}")).exits(0);
    assert_eq!(seen.try_iter().last().unwrap(), "CONNECT shop.example:443 Basic bWU6cEBzI3M=");
    check("http://[nonsense".to_owned()).exits(3).says("is not an http or https URL");
    check(proxy).exits(3).says("through the proxy in").says("407");
}

/// A server that reads what comes first, sends `reply`, and closes. Returns its address.
fn abrupt_server(reply: &'static str) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]).and_then(|_| stream.write_all(reply.as_bytes()));
        }
    });
    address
}

#[test]
fn a_tls_stream_that_is_cut_is_called_that() {
    let half_a_reply = abrupt_server("HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\n{");
    let (url, certificate) = front(&half_a_reply, "127.0.0.1", 4000);
    let folder = Folder::new().with("own.pem", certificate);
    for (url, words) in [
        (url, "a reply that was cut off"),
        (format!("https://{}", abrupt_server("")), "closed during the TLS handshake"),
        (format!("https://{half_a_reply}"), "what it answered is not TLS"),
    ] {
        let mut check = command(&folder.0, &format!("check-server {url} --body a={{marker}}"));
        check.env("SSL_CERT_FILE", "own.pem");
        finish(check, "").exits(3).says(words);
    }
}
