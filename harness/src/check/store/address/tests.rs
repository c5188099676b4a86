//! Which URLs are taken, how they are rewritten, and what a refusal says.

use super::*;
use crate::check::secrets::Secrets;

fn read_with(url: &str, others: &[(&str, &str)], allow_remote: bool) -> Result<Database> {
    let variables = [&[("DB", url)], others].concat();
    let environment =
        |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    Database::read("DB", allow_remote, &environment)
}

fn refusal(url: &str, others: &[(&str, &str)]) -> String {
    read_with(url, others, false).err().unwrap_or_else(|| panic!("{url} is taken")).to_string()
}

#[test]
fn only_the_host_and_the_port_are_rewritten() {
    use StoreProtocol::{Postgres, Redis, Unread};
    for (before, address, after, protocol, port) in [
        ("postgres://me:Hush%2F1@", "localhost", "/shop?sslmode=prefer", Postgres, 5432),
        ("postgresql+asyncpg://me:Hush@2@", "127.0.0.1:6543", "/shop", Postgres, 6543),
        ("jdbc:postgresql://", "[::1]:5433", "/shop?user=me@work&password=Hush@3", Postgres, 5433),
        ("db+postgresql://", "[::1]", "?ssl=false", Postgres, 5432),
        ("REDIS://:Hush-4@", "LOCALHOST", "/0", Redis, 6379),
        ("valkey://", "", "", Redis, 6379),
        ("mysql+pymysql://root@", "127.0.0.2", "/shop", Unread, 3306),
        ("amqp://", "localhost", "//", Unread, 5672),
        ("jdbc:sqlserver://", "localhost", ";user=sa;password=Hush@5", Unread, 1433),
        ("other://", "localhost:7", "", Unread, 7),
    ] {
        let database = read_with(&format!("{before}{address}{after}"), &[], false).unwrap();
        assert_eq!((database.protocol, database.port), (protocol, port), "{before}");
        assert_eq!(database.url_at(([127, 0, 0, 1], 9).into()), format!("{before}127.0.0.1:9{after}"));
    }
}

#[test]
fn each_refusal_names_its_cause_or_its_fix_and_never_the_password() {
    for (url, expected) in [
        ("host=localhost password=Hush", "does not hold a URL"),
        ("me:Hush@localhost/x://", "does not hold a URL"),
        ("sqlite:///shop.db", "--count-cmd"),
        ("file:./dev.db", "SQLite has no socket"),
        ("jdbc:sqlite:shop", "SQLite"),
        ("data/shop.sqlite3", "SQLite"),
        (":memory:", "SQLite"),
        ("postgres://me:Hush@localhost:1,localhost:2/shop", "several hosts"),
        ("redis://localhost/0;redis://localhost:2/0", "several hosts"),
        ("postgres:///shop", "Unix socket"),
        ("postgres://me:Hush@%2Ftmp/shop", "Unix socket"),
        ("postgres://localhost/shop?host=/tmp", "Unix socket"),
        ("redis+socket:///tmp/redis.sock", "Unix socket"),
        ("postgres://localhost/shop?hostaddr=127.0.0.1", "`hostaddr`"),
        ("postgres://localhost/shop?port=1", "`port`"),
        ("postgres://me:Hush@db.example/shop", "--allow-remote"),
        ("postgres://localhost:Hush@db.example/shop", "--allow-remote"),
        ("postgres://me:Hush", "not a number"),
        ("postgres://localhost:99999", "not a number"),
        ("postgres://me:Hush:1", "no valid host"),
        ("other://localhost", "no port"),
        ("postgres://me:Hush@localhost?sslmode=require", "sslmode=disable"),
        ("postgres://localhost?sslmode=verify-full", "sslmode=disable"),
        ("jdbc:postgresql://localhost/shop?ssl=true", "ssl=false"),
        ("mysql://localhost/shop?ssl-mode=REQUIRED", "ssl-mode=DISABLED"),
        ("rediss://:Hush@localhost", "use redis://"),
        ("amqps://localhost", "use amqp://"),
        ("mongodb+srv://db.example", "use mongodb://"),
        ("postgres://localhost:1/Hush@db.example/shop", "%2F"),
        ("postgres://me:a@Hush#b@localhost/shop", "%23"),
        ("postgres://me:a@Hush?b=c@localhost/shop", "%3F"),
    ] {
        let message = refusal(url, &[]);
        assert!(message.contains(expected) && !message.to_lowercase().contains("hush"), "{url}: {message}");
    }
    assert!(read_with("postgres://db.example/shop", &[], true).is_ok());
}

#[test]
fn the_flag_takes_the_name_of_a_variable_that_is_set() {
    let message = |name| Database::from_variable(name, false).err().unwrap().to_string();
    assert!(message("RETRYLAB_NOT_SET").contains("RETRYLAB_NOT_SET is not set"));
    let message = message("postgres://me:Hush-in-flag@localhost/shop");
    assert!(message.contains("name of a variable") && !message.contains("Hush"), "{message}");
    assert_eq!(Secrets::shared().hide("Hush-in-flag"), "REDACTED");
}

#[test]
fn libpqs_variables_count_where_the_url_is_silent() {
    let url = "postgres://localhost";
    assert!(refusal(url, &[("PGSSLMODE", "require")]).contains("PGSSLMODE=disable"));
    assert!(refusal(url, &[("PGHOSTADDR", "127.0.0.1")]).contains("past the relay"));
    assert!(read_with("redis://localhost", &[("PGSSLMODE", "require")], false).is_ok());

    let others = [("PGPORT", "7"), ("PGUSER", "you"), ("PGPASSWORD", "Hush-6"), ("PGSSLMODE", "require")];
    let Database { port, login, .. } = read_with(&format!("{url}?sslmode=disable"), &others, false).unwrap();
    assert_eq!((port, &*login.user, login.password.as_deref()), (7, "you", Some("Hush-6")));

    let url = "postgres://me:Hush+%37@localhost:8/a%20b?sslmode=allow&schema=Shop&options=-c+x%3Dy";
    let Database { port, login, .. } = read_with(url, &others, false).unwrap();
    assert_eq!((port, &*login.user), (8, "me"));
    let rest = [login.password, login.database, login.options, login.search_path].map(Option::unwrap);
    assert_eq!(rest, ["Hush+7", "a b", "-c x=y", "\"Shop\""]);
}

#[test]
fn the_password_is_hidden_from_then_on_however_it_is_written() {
    for (url, password) in [
        ("postgres://me:Hush%21eight@localhost", "Hush!eight"),
        ("postgres://localhost?password=Hush%2Fnine", "Hush/nine"),
        ("postgres://me:Hush/t#e?n@localhost", "Hush/t#e?n"),
    ] {
        let _ = read_with(url, &[], false);
        assert_eq!(Secrets::shared().hide(password), "REDACTED");
        assert!(!Secrets::shared().hide(url).contains("Hush"));
    }
}
