# shellcheck shell=bash
# What each part starts with. Parts run side by side from the root of the repository, so each installs
# what it needs through these helpers, which take turns. Whatever only computes goes under `nice`.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "error: line $LINENO of ${BASH_SOURCE[0]} failed: $BASH_COMMAND" >&2' ERR

# With CI set, a test that lacks a program fails, and is not skipped.
export CI=true
# Each crate is compiled once, so the records for a later compilation would be wasted.
export CARGO_INCREMENTAL=0
export CARGO_TARGET_DIR=$PWD/target
cache=$PWD/target/ci
mkdir -p "$cache/locks"

# in_turn LOCK COMMAND...: runs the command once no other part has that lock.
in_turn() {
  local lock=$cache/locks/$1
  shift
  (
    flock 9
    "$@" 9>&-
  ) 9>"$lock"
}

# Ends a part that needs the reference folder, where there is none.
need_reference_folder() {
  [ ! -d ../shared ] || return 0
  echo "SKIPPED: there is no ../shared"
  touch "$SKIP_MARK"
  exit 0
}

apt_install() {
  local as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq -o DPkg::Lock::Timeout=600 "$@" >/dev/null
}

# need PROGRAM [PACKAGE]: installs a Debian package if its program is missing.
need() {
  command -v "$1" >/dev/null || in_turn apt apt_install "${2:-$1}"
}

need_rust_target() {
  in_turn rustup rustup target add "$1"
}

# from_conda NAME PACKAGE: puts a package of conda-forge in an environment of that name, and first on PATH.
from_conda() {
  local folder=$cache/conda/$1
  [ -x "$folder/bin/$1" ] || in_turn conda micromamba create --quiet -y -p "$folder" -c conda-forge "$2"
  PATH=$folder/bin:$PATH
}

pip_install() {
  local folder=$1
  shift
  [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# python_with NAME PIP_ARGUMENT...: installs packages in the environment of that name, and prints the path of its Python.
python_with() {
  local name=$1
  shift
  in_turn "venv-$name" pip_install "$cache/venv/$name" "$@" >&2
  echo "$cache/venv/$name/bin/python"
}

python_for_examples() {
  python_with examples ruff mypy types-PyYAML -r examples/recipes/requirements.txt
}

# The MCP SDK has an environment of its own, so that its versions do not hold back those of the other examples.
python_for_agents() {
  python_with agents -r examples/agents/requirements.txt
}

# For all that runs on Postgres or Redis, with the types that mypy needs for it and for the rest of .ci.
python_for_stores() {
  local folder requirements=()
  for folder in examples/{postgres,outbox,celery} harness/tests/answers/{database-servers,workers}; do
    requirements+=(-r "$folder/requirements.txt")
  done
  python_with stores celery-types==0.26.0 types-PyYAML "${requirements[@]}"
}

# Builds target/debug/retrylab and the tests. The first part to ask does the work, and the others wait for it.
need_binary() {
  in_turn build cargo test --quiet --locked --no-run
}

# use_own_target NAME: gives this part's cargo a target folder of its own. In the shared one it would keep
# the tests waiting for cargo's lock, or replace the binary under them. The folder starts as a copy, so
# that the dependencies are not compiled again.
use_own_target() {
  local folder=$cache/cargo/$1
  if [ ! -d "$folder" ]; then
    need_binary
    rm -rf "$folder.new"
    mkdir -p "$folder.new/debug"
    in_turn build cp -a target/debug/{.fingerprint,build,deps} "$folder.new/debug"
    mv "$folder.new" "$folder"
  fi
  export CARGO_TARGET_DIR=$folder
}

install_browser_tests() {
  command -v chromium chromium-browser google-chrome >/dev/null || need chromium
  need pdftotext poppler-utils
  need npm
  if [ ! harness/web/node_modules/.package-lock.json -nt harness/web/package-lock.json ]; then
    (cd harness/web && npm ci --no-audit --no-fund)
  fi
}

# What the tests in harness/web/e2e need, apart from Firefox and the binary.
need_browser_tests() {
  in_turn browser-tests install_browser_tests
}
