//! A connection of retrylab's own to Postgres, for queries that give one column of text.

use std::io;

use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::check::store::address::PostgresLogin;

/// The replies are counts and names, so anything longer is not from Postgres.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_ROWS: usize = 1000;

/// After an error it cannot be used again.
pub struct PostgresSession {
    stream: BufReader<TcpStream>,
    unsent: BytesMut,
}

impl PostgresSession {
    pub async fn open(stream: TcpStream, login: &PostgresLogin) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let mut session = Self { stream: BufReader::new(stream), unsent: BytesMut::new() };
        let mut settings =
            vec![("user", &*login.user), ("application_name", "retrylab"), ("client_encoding", "UTF8")];
        settings.extend(login.database.as_deref().map(|name| ("database", name)));
        settings.extend(login.options.as_deref().map(|options| ("options", options)));
        frontend::startup_message(settings, &mut session.unsent)?;
        session.log_in(login).await?;
        session.rows().await?;
        Ok(session)
    }

    async fn log_in(&mut self, login: &PostgresLogin) -> io::Result<()> {
        let password = || {
            let missing =
                || io::Error::other("it asks for a password, and neither the URL nor PGPASSWORD has one");
            login.password.as_deref().map(str::as_bytes).ok_or_else(missing)
        };
        let mut scram = None;
        loop {
            let (tag, body) = self.receive().await?;
            let (b'R', Some((code, data))) = (tag, body.split_first_chunk()) else {
                return Err(not_postgres());
            };
            // The codes are those of the messages AuthenticationOk, AuthenticationCleartextPassword and so on.
            match (u32::from_be_bytes(*code), &mut scram) {
                (0, _) => return Ok(()),
                (3, _) => frontend::password_message(password()?, &mut self.unsent)?,
                (5, _) => {
                    let salt = data.try_into().map_err(|_| not_postgres())?;
                    let hash = md5_hash(login.user.as_bytes(), password()?, salt);
                    frontend::password_message(hash.as_bytes(), &mut self.unsent)?;
                }
                (10, scram) => {
                    let scram = scram.insert(ScramSha256::new(password()?, ChannelBinding::unsupported()));
                    frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), &mut self.unsent)?;
                }
                (11, Some(scram)) => {
                    scram.update(data)?;
                    frontend::sasl_response(scram.message(), &mut self.unsent)?;
                }
                (12, Some(scram)) => scram.finish(data)?,
                _ => return Err(io::Error::other("it asks for a kind of login other than a password")),
            }
        }
    }

    /// The first column of each row.
    pub async fn query(&mut self, sql: &str, values: &[&str]) -> io::Result<Vec<String>> {
        let as_text = |value: &&str, out: &mut BytesMut| {
            out.extend_from_slice(value.as_bytes());
            Ok(IsNull::No)
        };
        frontend::parse("", sql, [], &mut self.unsent)?;
        frontend::bind("", "", [], values, as_text, [], &mut self.unsent)
            .map_err(|_| io::Error::other("a value is too long to send"))?;
        frontend::execute("", 0, &mut self.unsent)?;
        frontend::sync(&mut self.unsent);
        self.rows().await
    }

    /// Reads on to ReadyForQuery.
    async fn rows(&mut self) -> io::Result<Vec<String>> {
        let mut rows = Vec::new();
        loop {
            match self.receive().await? {
                (b'Z', _) => return Ok(rows),
                // The number of columns and the length of the first come before its text.
                (b'D', body) if rows.len() < MAX_ROWS => {
                    rows.push(String::from_utf8_lossy(body.get(6..).unwrap_or_default()).into_owned());
                }
                _ => {}
            }
        }
    }

    /// Sends what is waiting, and reads the next message that is not a notice.
    async fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        self.stream.write_all_buf(&mut self.unsent).await?;
        loop {
            let tag = self.stream.read_u8().await?;
            let length = (self.stream.read_u32().await? as usize).checked_sub(4);
            let mut body =
                vec![0; length.filter(|length| *length <= MAX_MESSAGE_BYTES).ok_or_else(not_postgres)?];
            self.stream.read_exact(&mut body).await?;
            match tag {
                b'E' => {
                    let message = body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(b"M"));
                    return Err(io::Error::other(String::from_utf8_lossy(message.unwrap_or_default())));
                }
                b'N' => {}
                _ => return Ok((tag, body)),
            }
        }
    }
}

fn not_postgres() -> io::Error {
    io::Error::other("it does not answer as Postgres does")
}
