//! Measures the release binary as a user runs it: `cargo bench`, or `cargo bench -- NAME`.

use std::error::Error;
use std::io::Read;
use std::process::{Command, Stdio};

use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Benchmark = fn() -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[("scenario", scenario), ("explore", explore), ("lab", lab)];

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

struct Cost {
    cpu_seconds: f64,
    megabytes: f64,
    stdout: String,
}

fn retrylab(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrylab"));
    command.args(arguments.split(' '));
    command
}

/// The median by CPU time of `runs` runs.
fn measure(command: &mut Command, runs: usize) -> Result<Cost> {
    let mut costs = Vec::new();
    for _ in 0..runs {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut stdout = String::new();
        child.stdout.take().ok_or("no stdout")?.read_to_string(&mut stdout)?;
        let ended = child.wait4()?;
        if !ended.status.success() {
            return Err(format!("{command:?} ended with {}", ended.status).into());
        }
        let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        costs.push(Cost { cpu_seconds, megabytes: ended.rusage.maxrss as f64 / 1e6, stdout });
    }
    costs.sort_by(|left, right| left.cpu_seconds.total_cmp(&right.cpu_seconds));
    Ok(costs.swap_remove(runs / 2))
}

fn scenario() -> Result<()> {
    let Cost { cpu_seconds, megabytes, .. } = measure(&mut retrylab("scenario all"), 21)?;
    let millis = cpu_seconds * 1e3;
    println!(
        "  scenario all: {millis:.1} ms of CPU, {:.2} of the 50 ms budget; {megabytes:.1} MB",
        millis / 50.0
    );
    Ok(())
}

fn explore() -> Result<()> {
    let Cost { cpu_seconds, megabytes, stdout } =
        measure(&mut retrylab("explore --strategy agentic --faults 5 --json"), 5)?;
    let report: serde_json::Value = serde_json::from_str(&stdout)?;
    let schedules = report["results"][0]["schedules"].as_f64().ok_or("no count of schedules")?;
    let rate = schedules / cpu_seconds;
    println!(
        "  {schedules} schedules: {rate:.0} per CPU second, {:.1} times the 100,000 target; {megabytes:.1} MB",
        rate / 1e5
    );
    Ok(())
}

fn lab() -> Result<()> {
    let settings = |actions: u32| format!("--actions {actions} --key-scope intent --event crashes");
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/harness/benches/lab-baseline.js"))
        .args(settings(2_000_000).split(' '));
    let baseline = measure(&mut node, 5)?;
    let ours = measure(&mut retrylab(&format!("lab {}", settings(2_000_000))), 5)?;
    let tenfold = measure(&mut retrylab(&format!("lab {}", settings(20_000_000))), 3)?;
    for (name, cost, against) in [
        ("baseline", &baseline, &baseline),
        ("retrylab", &ours, &baseline),
        ("10x the actions", &tenfold, &ours),
    ] {
        let Cost { cpu_seconds, megabytes, .. } = cost;
        let (time, memory) = (cpu_seconds / against.cpu_seconds, megabytes / against.megabytes);
        println!("  {name}: {cpu_seconds:.2} s of CPU ({time:.2}x), {megabytes:.1} MB ({memory:.2}x)");
    }
    Ok(())
}
