#!/usr/bin/env bash
# The body of action.yml: gets retrylab, runs one check, and writes its report to the job summary.
set -euo pipefail

# GitHub refuses a summary of over 1 MiB.
max_summary_bytes=1000000
home=$RUNNER_TEMP/retrylab

if [ -n "${RETRYLAB_WHEEL:-}" ]; then
  # With --target, the job's own Python and its packages stay as they are.
  "$(command -v python3 || command -v python)" -m pip install --quiet --disable-pip-version-check --upgrade --target "$home" "$RETRYLAB_WHEEL"
  retrylab=$home/bin/retrylab
elif ! retrylab=$(command -v retrylab); then
  # From its own folder, so that the job's rust-toolchain.toml has no say.
  (cd "$GITHUB_ACTION_PATH" && cargo install --quiet --locked --debug --path . --root "$home")
  retrylab=$home/bin/retrylab
fi

# The workflow's author wrote these as a line of shell, with its quotes and variables.
eval "set -- $RETRYLAB_ARGUMENTS"
if [ $# -eq 0 ]; then
  echo "error: the input 'arguments' is empty; give it as in: check-client -- ./my-client" >&2
  exit 2
fi

run=$(mktemp -d "$RUNNER_TEMP/retrylab-XXXXXX")
status=0
"$retrylab" "$1" --format markdown "${@:2}" >"$run/report.md" 2>"$run/errors" || status=$?
cat "$run/errors" >&2
cat "$run/report.md"
if [ -s "$run/report.md" ]; then
  head -c $max_summary_bytes "$run/report.md"
  [ "$(wc -c <"$run/report.md")" -le $max_summary_bytes ] || printf '\n\nThe report is cut off here. The log has all of it.\n'
else
  printf 'retrylab gave no report, and ended with status %s:\n\n' "$status"
  tail -n 40 "$run/errors" | sed 's/^/    /'
fi >>"$GITHUB_STEP_SUMMARY"
printf 'report=%s\nstatus=%s\n' "$run/report.md" "$status" >>"$GITHUB_OUTPUT"
exit "$status"
