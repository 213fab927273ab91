# Debian packages for the slow tests. Sourced by bash scripts, after tools.sh.

# Installs the Debian packages that are missing, where that needs no password, and else names them.
need_packages() {
  have apt-get || fail "this needs Debian or Ubuntu, with the packages: $*"
  local package missing=() as_root=()
  for package in "$@"; do
    [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || fail "first run: sudo apt-get install ${missing[*]}"
    as_root=(sudo -n)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}
