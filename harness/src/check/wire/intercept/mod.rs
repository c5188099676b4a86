//! `--intercept`: a proxy that answers as any host, so that a program with fixed URLs needs no change.
//!
//! - The proxy only unwraps tunnels and TLS. The bytes inside go to the run's gateway, which reads them and
//!   acts out the faults as it does for any other call.
//! - Nothing leaves the machine, except for a host that `--let-through` names.
//! - The authority's private key is never written down, and only the user's command is told to trust it.
//!
//! ```text
//! CONNECT api.example.com:443, TLS, POST /orders  ->  the gateway gets POST /orders, Host: api.example.com
//! ```

mod authority;
mod environment;
mod hosts;
mod proxy;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Once};

use self::authority::Authority;
use self::environment::ProxyFiles;
pub use self::hosts::{Hosts, LetThrough, host_name};
pub use self::proxy::{Proxy, ProxyTrouble};
use crate::core::error::{Error, Result};
use crate::system::output::say;

const WARNING: &str = "\
--intercept: a client that ignores proxy variables reaches the real service, so use test credentials.\n";

/// What all the runs of one check share.
pub struct Interception {
    authority: Authority,
    files: ProxyFiles,
    let_through: Vec<LetThrough>,
    /// The hosts to which the command has sent something over TLS, and whose certificate it therefore takes.
    accepted_hosts: Mutex<HashSet<String>>,
}

impl Interception {
    pub fn new(let_through: &[LetThrough]) -> Result<Arc<Self>> {
        let failed = |cause: String| Error::new(format!("cannot set up --intercept: {cause}")).inconclusive();
        let authority = Authority::new().map_err(|cause| failed(cause.to_string()))?;
        let files = ProxyFiles::write(authority.certificate(), let_through)
            .map_err(|cause| failed(cause.to_string()))?;
        // `check` and `snapshot` make several checks in one process.
        static WARNED: Once = Once::new();
        WARNED.call_once(|| say(WARNING));
        Ok(Arc::new(Self {
            authority,
            files,
            let_through: let_through.to_vec(),
            accepted_hosts: Mutex::default(),
        }))
    }
}
