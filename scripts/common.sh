# Shared by the scripts beside it. Source it; do not run it.

cd_to_project() {
  cd "$(dirname "${BASH_SOURCE[0]}")/.."
}

say() {
  echo "vkiln: $*" >&2
}

# Installs Debian packages for the whole system, as root or through sudo.
install_system_packages() {
  local root=()
  ((EUID == 0)) || root=(sudo)
  say "installing the Debian packages $*"
  "${root[@]}" apt-get update -qq >&2
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Each argument is COMMAND:PACKAGE. Installs the packages whose command is missing.
need_commands() {
  local pair missing=()
  for pair in "$@"; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || install_system_packages "${missing[@]}"
}
