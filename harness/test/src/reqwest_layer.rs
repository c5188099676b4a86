//! [`Tickets`] as the last middleware of a reqwest client, where it answers in place of the network.
//!
//! Retry code asks an error whether it was a timeout or a lost connection, and reqwest lets nobody else make
//! its errors. So each is got from a real request, to a port of our own on loopback that hangs up or says nothing.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use http::Extensions;
use reqwest::ResponseBuilderExt;
use reqwest_middleware::{Error, Middleware, Next, Result};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tower_service::Service;

use crate::Tickets;

impl Tickets {
    /// Gives each request through the middleware this timeout, unless it has its own.
    ///
    /// reqwest does not show a middleware the timeout of its `Client`, so repeat that here.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

#[async_trait::async_trait]
impl Middleware for Tickets {
    async fn handle(
        &self,
        request: reqwest::Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> Result<reqwest::Response> {
        let (url, timeout) = (request.url().clone(), request.timeout().copied().or(self.timeout));
        let sending = self.clone().call(http::Request::<reqwest::Body>::try_from(request)?);
        let sent = match timeout {
            Some(timeout) => tokio::time::timeout(timeout, sending).await,
            None => Ok(sending.await),
        };
        let (head, body) = match sent {
            Ok(Ok(response)) => response.into_parts(),
            Ok(Err(_)) => return Err(real_error(Failure::Closed, url)),
            Err(_) => return Err(real_error(Failure::TimedOut, url)),
        };
        let mut response = http::Response::builder()
            .status(head.status)
            .url(url)
            .body(reqwest::Body::wrap(body))
            .map_err(Error::middleware)?;
        *response.headers_mut() = head.headers;
        Ok(response.into())
    }
}

const LOOPBACK: &str = "127.0.0.1:0";

#[derive(Clone, Copy)]
enum Failure {
    Closed,
    TimedOut,
}

type Order = (Failure, mpsc::Sender<reqwest::Error>);

/// It blocks, so that the client's clock stands still meanwhile.
fn real_error(failure: Failure, url: reqwest::Url) -> Error {
    static ORDERS: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (orders, to_do) = mpsc::channel();
        std::thread::spawn(move || make_errors(to_do));
        orders
    });
    let (sender, error) = mpsc::channel();
    let _ = ORDERS.send((failure, sender));
    error.recv().expect("the reqwest middleware needs a port on 127.0.0.1").with_url(url).into()
}

fn make_errors(
    orders: mpsc::Receiver<Order>,
) -> std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> {
    // On a paused clock, a timeout takes no time.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build()?;
    let (hanging_up, silent) =
        (runtime.block_on(TcpListener::bind(LOOPBACK))?, std::net::TcpListener::bind(LOOPBACK)?);
    let (to_hang_up, to_silence) = (hanging_up.local_addr()?, silent.local_addr()?);
    let client = reqwest::Client::builder().no_proxy().build()?;
    runtime.spawn(hang_up(hanging_up));
    for (failure, sender) in orders {
        let request = match failure {
            Failure::Closed => client.get(format!("http://{to_hang_up}")),
            Failure::TimedOut => client.get(format!("http://{to_silence}")).timeout(Duration::ZERO),
        };
        if let Err(error) = runtime.block_on(async { request.send().await }) {
            let _ = sender.send(error);
        }
    }
    Ok(())
}

async fn hang_up(listener: TcpListener) {
    while let Ok((mut connection, _)) = listener.accept().await {
        tokio::spawn(async move { connection.read(&mut [0; 1_024]).await });
    }
}
