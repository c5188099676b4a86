//! What the scheme of a URL says about its database. A scheme may have several parts, as in `mysql+pymysql`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreProtocol {
    Postgres,
    Redis,
    Unread,
}

const POSTGRES: &[&str] = &["postgres", "postgresql", "postgis"];
const REDIS: &[&str] = &["redis", "valkey"];
const USUAL_PORTS: &[(&[&str], u16)] = &[
    (POSTGRES, 5432),
    (REDIS, 6379),
    (&["mysql", "mysql2", "mariadb", "trilogy"], 3306),
    (&["amqp", "pyamqp"], 5672),
    (&["mongodb"], 27017),
    (&["memcached", "memcache"], 11211),
    (&["nats"], 4222),
    (&["mssql", "sqlserver"], 1433),
    (&["mqtt"], 1883),
    (&["stomp"], 61613),
    (&["beanstalk", "beanstalkd"], 11300),
    (&["http", "ws"], 80),
];
/// Each with the scheme to use in its place.
const ENCRYPTED: &[(&str, &str)] = &[
    ("rediss", "redis"),
    ("valkeys", "valkey"),
    ("amqps", "amqp"),
    ("mqtts", "mqtt"),
    ("https", "http"),
    ("wss", "ws"),
    ("tls", "nats"),
];

fn has_part(scheme: &str, names: &[&str]) -> bool {
    scheme.split('+').any(|part| names.contains(&part))
}

pub fn protocol(scheme: &str) -> StoreProtocol {
    if has_part(scheme, POSTGRES) {
        StoreProtocol::Postgres
    } else if has_part(scheme, REDIS) {
        StoreProtocol::Redis
    } else {
        StoreProtocol::Unread
    }
}

pub fn usual_port(scheme: &str) -> Option<u16> {
    USUAL_PORTS.iter().find(|(names, _)| has_part(scheme, names)).map(|(_, port)| *port)
}

pub fn is_unix_socket(scheme: &str) -> bool {
    has_part(scheme, &["unix", "socket"])
}

/// If it demands TLS, the scheme that does not.
pub fn without_tls(scheme: &str) -> Option<&str> {
    let known = ENCRYPTED.iter().find(|(name, _)| has_part(scheme, &[name])).map(|(_, plain)| *plain);
    ["+srv", "+ssl", "+tls"].iter().find_map(|ending| scheme.strip_suffix(ending)).or(known)
}
