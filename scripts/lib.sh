# Set-up shared by the scripts beside this file. Every step is skipped when it is already done.
# Cargo runs as whoever called the script; containers run under an unprivileged account of the scripts' own.

set -euo pipefail
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
account=verger-scripts
runtime_dir=/run/$account
registry_base=$(sed -n 's/^ARG BASE=//p' "$repo/containers/Containerfile")
node_major=26
podman_packages=(ca-certificates podman runc uidmap catatonit)

say() { printf '==> %s\n' "$*" >&2; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"; fi
}

account_home() { getent passwd "$account" | cut -d: -f6; }

# Fills the array `drop` with the words that turn a root command into one run by the account.
# The environment is built from nothing, so that no credential of the caller's leaks in.
prepare_drop() {
  drop=(setpriv --reuid "$account" --regid "$(id -g "$account")" --init-groups
    env -i -C "$(account_home)" HOME="$(account_home)" USER="$account" LANG=C.UTF-8
    PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin ${runtime_dir:+XDG_RUNTIME_DIR="$runtime_dir"})
  local name
  for name in TERM NO_COLOR RUST_BACKTRACE http_proxy https_proxy no_proxy \
    VERGER_BASE_IMAGE VERGER_SMALL_DISK VERGER_CARGO VERGER_CHAOS_KILLS VERGER_CHAOS_SEED \
    VERGER_TEST_POSTGRES VERGER_TEST_EMBEDDINGS; do
    if [ -n "${!name:-}" ]; then drop+=("$name=${!name}"); fi
  done
}

as_account() {
  prepare_drop
  as_root "${drop[@]}" "$@"
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] && return
  say "Installing ${missing[*]}"
  as_root apt-get update -qq || say "Some package lists could not be updated; trying with the rest"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_rust() {
  PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
  local wanted found
  wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$repo/Cargo.toml")
  found=$(rustc --version 2>/dev/null | cut -d' ' -f2) || true
  if printf '%s\n' "$wanted" "${found:-0}" | sort -C -V; then return; fi
  say "Installing Rust $wanted"
  command -v rustup >/dev/null ||
    curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
  rustup toolchain install "$wanted" --profile minimal --component clippy,rustfmt
  export RUSTUP_TOOLCHAIN=$wanted
}

# add_account SHELL
add_account() {
  if id "$account" >/dev/null 2>&1; then return; fi
  say "Creating the account $account"
  as_root useradd --create-home --shell "$1" "$account"
}

create_account() {
  add_account /usr/sbin/nologin
  as_root install -d -m 700 -o "$account" -g "$account" "$runtime_dir"
  # The account has no login session to own a systemd cgroup.
  configure_podman 'cgroup_manager = "cgroupfs"' 'events_logger = "none"'
}

# configure_podman [ENGINE_SETTING…]: crun refuses hybrid cgroups, and Debian's default storage driver copies the whole image
# for every container. Settings that exist are left alone, and so is the driver once there are images under it.
configure_podman() {
  [ ! -d /sys/fs/cgroup/unified ] || set -- 'runtime = "runc"' "$@"
  as_account sh -ec '
    mkdir -p .config/containers
    if [ $# != 0 ] && [ ! -e .config/containers/containers.conf ]; then
      printf "%s\n" "[engine]" "$@" >.config/containers/containers.conf
    fi
    if [ ! -e .config/containers/storage.conf ] && [ ! -e .local/share/containers/storage ]; then
      printf "[storage]\ndriver = \"overlay\"\n" >.config/containers/storage.conf
    fi' sh "$@"
}

# Writes a minimal Debian with these packages to standard output.
debian_tar() {
  install_packages mmdebstrap debian-archive-keyring
  # The host's own certificate authorities go in, for networks that inspect TLS.
  as_root mmdebstrap --quiet --variant=minbase --include="ca-certificates $*" \
    --aptopt='Acquire::Check-Valid-Until "false"' \
    --customize-hook='sync-in /usr/local/share/ca-certificates /usr/local/share/ca-certificates' \
    --customize-hook='chroot "$1" update-ca-certificates >/dev/null' \
    --customize-hook='rm "$1"/etc/apt/apt.conf.d/99mmdebstrap' \
    bookworm -
}

# Prints the folder of the host's Node.js, if that is the wanted release and a build that needs no libraries of the host's.
portable_node() {
  local prefix
  prefix=$(node -p "process.version.startsWith('v$node_major.') && !process.config.variables.node_shared_libuv ?
    path.resolve(process.execPath, '../..') : ''" 2>/dev/null) || return 0
  if [ -n "$prefix" ] && [ -d "$prefix/lib/node_modules/npm" ]; then echo "$prefix"; fi
}

# Exports VERGER_BASE_IMAGE: Node.js's own image, or where no registry answers, Debian's packages with the host's Node.js.
choose_base_image() {
  local node archive
  node=$(portable_node)
  local local_base=localhost/verger-base${node:+:node-$node_major}
  for VERGER_BASE_IMAGE in "$registry_base" "$local_base"; do
    export VERGER_BASE_IMAGE
    if as_account podman image exists "$VERGER_BASE_IMAGE"; then return; fi
  done
  if as_account timeout 120 podman pull --quiet "$registry_base" >/dev/null 2>&1; then
    VERGER_BASE_IMAGE=$registry_base
    return
  fi
  say "No image registry answers; making a base image from Debian's packages"
  archive=$(mktemp)
  debian_tar libatomic1 >"$archive"
  [ -z "$node" ] || tar --append --file "$archive" --owner=0 --group=0 --mode=a+rX --transform 's,^,./usr/local/,S' \
    -C "$node" bin/{node,npm,npx} include/node lib/node_modules/npm
  as_account podman import --quiet - "$local_base" <"$archive" >/dev/null
  rm "$archive"
}

set_up() {
  cd "$repo"
  install_packages build-essential curl "${podman_packages[@]}" "$@"
  install_rust
  create_account
  choose_base_image
}

# Runs a cargo command whose programs are started by scripts/as-account.
cargo_as_account() {
  cargo --config "target.'cfg(unix)'.runner = ['$repo/scripts/as-account']" "$@"
}

# Quiet unless it fails. Podman's layer cache makes this quick when the Containerfile has not changed.
build_image() {
  say "Building the agent image"
  local log
  log=$(cargo_as_account run --quiet --locked -- image build 2>&1) || { echo "$log" >&2; return 1; }
}

# extend_image NAME CONTAINERFILE: builds localhost/verger-NAME.
extend_image() {
  local log
  log=$(as_account sh -c 'mkdir -p empty && podman build --layers --network=host -t "localhost/verger-$1" -f - empty' sh "$1" <"$2" 2>&1) ||
    { echo "$log" >&2; return 1; }
}
