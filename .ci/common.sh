# What the scripts in this folder share. Sourcing it goes to the root of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export VENV=${VENV:-.venv}
mkdir -p .cache
cache=$(realpath .cache)

# Install those of the Debian packages that are missing.
debian() {
    local package missing=()
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) == installed ]] \
            || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    retry apt-get update --quiet=2
    DEBIAN_FRONTEND=noninteractive retry apt-get install --yes --quiet=2 \
        --option "APT::Install-Recommends=${recommends:-false}" "${missing[@]}"
}

# `conda FOLDER PACKAGE...` installs programs that Debian lacks.
conda() {
    retry micromamba create --yes --quiet --channel conda-forge --prefix "$@"
}

# `cached NAME FUNCTION FILE...` has the function fill a folder of the cache. The folder is made
# again only if the function or one of the files has changed.
cached() {
    local folder=$cache/$1 recipe
    recipe=$(declare -f "$2" | cat - "${@:3}" | sha256sum)
    [[ -f $folder.recipe && $(<"$folder.recipe") == "$recipe" ]] && return
    rm -rf --one-file-system "$folder" "$folder.recipe"
    mkdir -p "$(dirname "$folder")"
    "$2" "$folder"
    echo "$recipe" >"$folder.recipe"
}

# `debian_root FOLDER OPTION...` makes the files of a small Debian system.
debian_root() {
    attempt() { rm -rf --one-file-system "$1" && unshare --mount mmdebstrap --quiet "${@:2}" bookworm "$1"; }
    retry attempt "$@"
}

# One download that fails should not fail the run.
retry() {
    "$@" || { sleep 10 && "$@"; }
}

# The tests' own environment. One that exists is used as it is.
test_environment() {
    [[ -x $VENV/bin/pytest ]] || make "$VENV/.installed-test"
}

# The RTSP server of the camera tests.
mediamtx() {
    type -P mediamtx >/dev/null || [[ -x $cache/mediamtx/bin/mediamtx ]] \
        || conda "$cache/mediamtx" mediamtx=1.17.1
}
