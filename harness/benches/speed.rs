//! Measures the release binary as a user runs it: `cargo bench`, or `cargo bench -- NAME`.
//!
//! Set `RETRYLAB_BEFORE` to the path of another build to have it measured in the same run.

use std::error::Error;
use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Benchmark = fn() -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("scenario", scenario),
    ("explore", explore),
    ("servers", servers),
    ("lab", lab),
    ("storm", storm),
    ("proxy", proxy),
    ("writes", writes),
    ("lint", lint),
    ("client", client),
    ("intercept", intercept),
    ("steps", steps),
];

fn main() -> Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("{name}");
            benchmark()?;
        }
    }
    Ok(())
}

/// A machine's speed drifts, so the commands of a comparison take turns this many times.
const ROUNDS: usize = 9;

struct Cost {
    /// On the clock.
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
    stdout: String,
}

fn retrylab(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrylab"));
    command.args(arguments.split(' '));
    command
}

/// The same arguments for the build in `RETRYLAB_BEFORE`, if there is one.
fn before(arguments: &str) -> Option<Command> {
    let mut command = Command::new(std::env::var_os("RETRYLAB_BEFORE")?);
    command.args(arguments.split(' '));
    Some(command)
}

fn run(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut stdout = String::new();
    child.stdout.take().ok_or("no stdout")?.read_to_string(&mut stdout)?;
    let ended = child.wait4()?;
    if !ended.status.success() {
        return Err(format!("{command:?} ended with {}", ended.status).into());
    }
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok(Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds,
        megabytes: ended.rusage.maxrss as f64 / 1e6,
        stdout,
    })
}

/// The median run of each command by CPU time.
fn measure(commands: impl IntoIterator<Item = Command>, rounds: usize) -> Result<Vec<Cost>> {
    median_runs(commands, rounds, |cost| cost.cpu_seconds)
}

/// The median time of each command on the clock.
fn median_seconds(commands: impl IntoIterator<Item = Command>, rounds: usize) -> Result<Vec<f64>> {
    Ok(median_runs(commands, rounds, |cost| cost.seconds)?.iter().map(|cost| cost.seconds).collect())
}

/// Runs the commands in turn, `rounds` times over, and returns the median run of each by `time`.
fn median_runs(
    commands: impl IntoIterator<Item = Command>,
    rounds: usize,
    time: fn(&Cost) -> f64,
) -> Result<Vec<Cost>> {
    let mut series: Vec<(Command, Vec<Cost>)> =
        commands.into_iter().map(|command| (command, Vec::new())).collect();
    for _ in 0..rounds {
        for (command, costs) in &mut series {
            costs.push(run(command)?);
        }
    }
    let mut medians = Vec::new();
    for (_, mut costs) in series {
        costs.sort_by(|left, right| time(left).total_cmp(&time(right)));
        medians.push(costs.swap_remove(rounds / 2));
    }
    Ok(medians)
}

fn print_ratio(ours: &Cost, name: &str, other: &Cost) {
    let (speed, memory) = (other.cpu_seconds / ours.cpu_seconds, ours.megabytes / other.megabytes);
    println!(
        "  against {name} ({:.3} s of CPU): {speed:.2} times its speed, {memory:.2} of its memory",
        other.cpu_seconds
    );
}

/// Measures these arguments, beside the earlier build if there is one. Returns the cost of this build.
fn measure_with_before(arguments: &str, rounds: usize) -> Result<Cost> {
    let mut costs = measure([retrylab(arguments)].into_iter().chain(before(arguments)), rounds)?;
    println!("  {arguments}: {:.3} s of CPU, {:.1} MB", costs[0].cpu_seconds, costs[0].megabytes);
    if let [ours, before] = &costs[..] {
        print_ratio(ours, "the build before", before);
    }
    Ok(costs.swap_remove(0))
}

fn scenario() -> Result<()> {
    let cost = measure_with_before("scenario all", 5 * ROUNDS)?;
    println!("  {:.2} of the 50 ms budget", cost.cpu_seconds / 0.05);
    Ok(())
}

fn explore() -> Result<()> {
    let cost = measure_with_before("explore --strategy agentic --faults 5 --json", 3 * ROUNDS)?;
    let report: serde_json::Value = serde_json::from_str(&cost.stdout)?;
    let schedules = report["results"][0]["schedules"].as_f64().ok_or("no count of schedules")?;
    let rate = schedules / cost.cpu_seconds;
    println!("  {schedules} schedules: {rate:.0} per CPU second, {:.1} times the 100,000 target", rate / 1e5);
    Ok(())
}

fn servers() -> Result<()> {
    let arguments = "explore --strategy all --server all --faults 3";
    let cost = &measure([retrylab(arguments)], ROUNDS)?[0];
    println!(
        "  {arguments}: {:.3} s of CPU, {:.2} of the 2 s budget",
        cost.cpu_seconds,
        cost.cpu_seconds / 2.0
    );
    Ok(())
}

fn lab() -> Result<()> {
    let settings = |actions: u32| format!("--actions {actions} --key-scope intent --event crashes");
    let arguments = format!("lab {}", settings(2_000_000));
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/harness/benches/lab-baseline.js"))
        .args(settings(2_000_000).split(' '));
    let costs = measure([retrylab(&arguments), node].into_iter().chain(before(&arguments)), ROUNDS)?;
    let ours = &costs[0];
    println!("  {arguments}: {:.3} s of CPU, {:.1} MB", ours.cpu_seconds, ours.megabytes);
    for (name, other) in ["the JavaScript model", "the build before"].iter().zip(&costs[1..]) {
        print_ratio(ours, name, other);
    }
    let tenfold = &measure([retrylab(&format!("lab {}", settings(20_000_000)))], 3)?[0];
    let (time, memory) = (tenfold.cpu_seconds / ours.cpu_seconds, tenfold.megabytes / ours.megabytes);
    println!("  ten times the actions: {time:.1} times the CPU time, {memory:.2} times the memory");
    Ok(())
}

fn storm() -> Result<()> {
    for scope in ["none", "per-call", "intent"] {
        let sized = |actions| {
            retrylab(&format!("lab --workers 30 --event stall --key-scope {scope} --actions {actions}"))
        };
        let costs = measure([sized(100_000), sized(1_000_000)], ROUNDS)?;
        let ratio = costs[1].cpu_seconds / costs[0].cpu_seconds;
        println!(
            "  key scope {scope}, ten times the actions: {ratio:.1} times the CPU time ({:.3} s, {:.0} MB)",
            costs[1].cpu_seconds, costs[1].megabytes
        );
    }
    Ok(())
}

/// One tool whose enum fills the largest file that `lint` takes, and one with a tenth of that.
fn lint() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut costs = Vec::new();
    for values in [800_000, 8_000_000] {
        let file = folder.path().join(format!("{values}.json"));
        let schema = format!(r#"{{"properties": {{"code": {{"enum": [{}0]}}}}}}"#, "0,".repeat(values));
        let tool = format!(r#"{{"name": "get", "side_effects": "read-only", "input_schema": {schema}}}"#);
        std::fs::write(&file, tool)?;
        costs.push(measure_with_before(&format!("lint {}", file.display()), 3)?);
    }
    let ratio = costs[1].cpu_seconds / costs[0].cpu_seconds;
    println!("  ten times the values: {ratio:.1} times the CPU time");
    Ok(())
}

/// Adds the client of `client.py` to a `check-client`, with these arguments.
fn with_client(mut check: Command, settings: &str) -> Result<Command> {
    // The `python3` on PATH may be a version manager's script, which is slow to start.
    let python = run(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]))?.stdout;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/benches/client.py");
    check.args(["--", python.trim(), script]).args(settings.split(' ')).stderr(Stdio::null());
    Ok(check)
}

const RETRIES: [(&str, &str); 3] = [
    ("4 attempts, 700 ms apart", "4 0.7 1"),
    ("5 attempts, backoff from 100 ms", "5 0.1 2"),
    ("6 attempts, backoff from 250 ms", "6 0.25 2"),
];

/// The default check of a client with one write. It mostly waits, so the time on the clock is measured.
fn client() -> Result<()> {
    for (retries, settings) in RETRIES {
        let checks = [retrylab("check-client")].into_iter().chain(before("check-client"));
        let checks = checks.map(|check| with_client(check, settings)).collect::<Result<Vec<_>>>()?;
        let medians = median_seconds(checks, 5)?;
        println!("  {retries}: {:.2} s", medians[0]);
        if let [ours, before] = medians[..] {
            println!("  against the build before ({before:.2} s): {:.2} of its time", ours / before);
        }
    }
    Ok(())
}

/// The same check with a fixed URL, against that with `BASE_URL`. With HTTPS, the client's own TLS counts too.
fn intercept() -> Result<()> {
    for (retries, settings) in &RETRIES[..2] {
        let fixed = |scheme| {
            with_client(retrylab("check-client --intercept"), &format!("{settings} {scheme}://shop.invalid"))
        };
        let checks = [with_client(retrylab("check-client"), settings)?, fixed("http")?, fixed("https")?];
        let medians = median_seconds(checks, ROUNDS)?;
        let (without, http, https) = (medians[0], medians[1] / medians[0], medians[2] / medians[0]);
        println!("  {retries}: {without:.2} s, and {http:.2} of that with HTTP, {https:.2} with HTTPS");
    }
    Ok(())
}

/// The three probes at each step of a server on Postgres. They mostly wait, so the time on the clock is measured.
fn steps() -> Result<()> {
    const DATABASE: &str = "RETRYLAB_BENCH_DATABASE";
    let Some(url) = std::env::var_os(DATABASE) else {
        println!("  skipped: set {DATABASE} to the URL of a Postgres database that may be written to");
        return Ok(());
    };
    let app = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/answers/database-servers/app.py");
    for patience in [3.0, 10.0] {
        let mut check = retrylab(&format!(
            r#"check-server /orders --body {{"note":"{{marker}}"}} --database DATABASE_URL --table orders --patience {patience}s"#
        ));
        check.args(["--probe", "killed-at-each-step,cut-at-each-step,raced-at-each-step"]);
        check.args(["--", "python3", app, "one-transaction"]).env("DATABASE_URL", &url).stderr(Stdio::null());
        let seconds = median_seconds([check], 3)?[0];
        println!(
            "  --patience {patience}s: {seconds:.1} s with both starts, {:.2} times the patience",
            seconds / patience
        );
    }
    Ok(())
}

/// The CPU time includes that of the job, which is small and grows in step with its writes.
fn writes() -> Result<()> {
    let check = |writes: u32, rows: u32| {
        let mut command = retrylab("check-client --scenario response-lost@1 --json -- python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/harness/benches/many-writes.py"));
        command.args([writes.to_string(), rows.to_string()]);
        command
    };
    let costs = measure([check(300, 0), check(3_000, 0), check(20, 50_000)], 5)?;
    let ratio = costs[1].cpu_seconds / costs[0].cpu_seconds;
    println!(
        "  ten times the writes: {ratio:.1} times the CPU time ({:.3} s, {:.0} MB)",
        costs[1].cpu_seconds, costs[1].megabytes
    );
    // Each row is 10 bytes.
    let growth = (costs[2].megabytes - costs[0].megabytes) / 10.0;
    println!("  10 MB of JSON in each run: {:.0} MB, {growth:.1} times its size on top", costs[2].megabytes);
    Ok(())
}

/// Stops its server when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Unlike a kill, this lets nginx take its workers with it.
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

/// nginx with one worker, as retrylab has one thread. `PORT` in `http` becomes a free port.
fn nginx(folder: &Path, http: &str) -> Result<(Running, String)> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let file = folder.join(format!("{}.conf", address.port()));
    let http = http.replace("PORT", &address.to_string());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path temp;"))
        .concat();
    let main = format!("daemon off; pid {}.pid; events {{}}", address.port());
    std::fs::write(
        &file,
        format!("{main} http {{ access_log off; keepalive_requests 10000000; {temporary} {http} }}"),
    )?;
    let server =
        Running(Command::new("nginx").args(["-e", "stderr", "-p"]).arg(folder).arg("-c").arg(file).spawn()?);
    let is_up = (0..100).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        TcpStream::connect(address).is_ok()
    });
    is_up.then(|| (server, address.to_string())).ok_or_else(|| "nginx did not start".into())
}

fn requests_per_second(script: &Path, url: &str) -> Result<f64> {
    let report = String::from_utf8(
        Command::new("wrk").args(["-t1", "-c32", "-d3s", "-s"]).arg(script).arg(url).output()?.stdout,
    )?;
    if report.contains("Non-2xx") || report.contains("Socket errors") {
        return Err(report.into());
    }
    Ok(report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"))
        .ok_or("no rate from wrk")?
        .trim()
        .parse()?)
}

fn proxy() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("post.lua");
    std::fs::write(&script, r#"wrk.method = "POST"; wrk.body = '{"subject": "hi"}'"#)?;
    let (_backend, backend) = nginx(folder.path(), "server { listen PORT; return 201 '{}'; }")?;
    let pass = "proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection '';";
    let upstream =
        format!("upstream backend {{ server {backend}; keepalive 64; keepalive_requests 10000000; }}");
    let (_nginx, theirs) =
        nginx(folder.path(), &format!("{upstream} server {{ listen PORT; location / {{ {pass} }} }}"))?;
    let mut serve = retrylab(&format!("serve --quiet --port 0 --upstream http://{backend}"));
    let mut server = Running(serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    let ours =
        BufReader::new(server.0.stdout.take().ok_or("no stdout")?).lines().next().ok_or("no URL")??;
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let (theirs, ours) = (
            requests_per_second(&script, &format!("http://{theirs}"))?,
            requests_per_second(&script, &ours)?,
        );
        ratios.push(ours / theirs);
    }
    ratios.sort_by(f64::total_cmp);
    let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|place| ratios[place]);
    println!("  {median:.2}x the requests per second of nginx (from {least:.2} to {most:.2})");
    Ok(())
}
