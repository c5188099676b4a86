#!/usr/bin/env bash
# The first step of action.yml: gets retrylab, runs one check, and writes its report to the job summary.
set -euo pipefail

# GitHub refuses a summary of over 1 MiB.
max_summary_bytes=1000000
home=$RUNNER_TEMP/retrylab

has_base() {
  local argument
  for argument; do
    case $argument in --base | --base=*) return 0 ;; esac
  done
  return 1
}

# actions/checkout gives the pull request merged into its base branch. The base in the event can be
# older than the one that was merged, and would blame the pull request for others' changes.
base_commit() {
  local first second
  # Unlike HEAD^1, this works in a shallow clone.
  read -r first second < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | xargs) || true
  if [ -n "$second" ] && [ "$second" = "${RETRYLAB_HEAD:-}" ]; then
    echo "$first"
  else
    echo "$RETRYLAB_BASE"
  fi
}

# Fetches a commit that is missing, and prints its name. If that fails, retrylab says what to do.
fetched() {
  local fetch=(git fetch --quiet --no-tags)
  # A depth would make a whole clone shallow for the job's later steps.
  [ "$(git rev-parse --is-shallow-repository)" != true ] || fetch+=(--depth=1)
  git cat-file -e "$1" 2>/dev/null || "${fetch[@]}" origin "$1" >&2 || true
  git rev-parse --quiet --verify --short "$1^{commit}" || echo "$1"
}

# The workflow's author wrote these as a line of shell, with its quotes and variables.
eval "set -- $RETRYLAB_ARGUMENTS"
if [ $# -eq 0 ]; then
  echo "error: the input 'arguments' is empty; give it as in: check-client -- ./my-client" >&2
  exit 2
fi

# GitHub hides a job's secrets in its summary but not in a comment, and other reports quote a program's
# stderr. This is decided first, so that an old pass is replaced even if retrylab cannot be installed.
case ${RETRYLAB_COMMENT:-} in
  true | false) comment=$RETRYLAB_COMMENT ;;
  "") if [ "$1" = snapshot ]; then comment=true; else comment=false; fi ;;
  *)
    echo "error: the input 'comment' must be true or false" >&2
    exit 2
    ;;
esac
[ -z "${RETRYLAB_BASE:-}" ] || echo "comment=$comment" >>"$GITHUB_OUTPUT"

if [ -n "${RETRYLAB_WHEEL:-}" ]; then
  # With --target, the job's own Python and its packages stay as they are.
  "$(command -v python3 || command -v python)" -m pip install --quiet --disable-pip-version-check --upgrade --target "$home" "$RETRYLAB_WHEEL"
  retrylab=$home/bin/retrylab
elif ! retrylab=$(command -v retrylab); then
  # From its own folder, so that the job's rust-toolchain.toml has no say.
  (cd "$GITHUB_ACTION_PATH" && cargo install --quiet --locked --debug --path . --root "$home")
  retrylab=$home/bin/retrylab
fi

if [ "$1" = snapshot ] && [ -n "${RETRYLAB_BASE:-}" ] && ! has_base "$@"; then
  if [[ $("$retrylab" snapshot --help) == *--base* ]]; then
    set -- snapshot --base "$(fetched "$(base_commit)")" "${@:2}"
  else
    echo "::warning::This retrylab has no --base, so a pull request that ran --update passes whatever it broke. Give the action a newer one."
  fi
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
