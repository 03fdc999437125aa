# What the scripts share. Sourcing this moves to the top of the project.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export BUILD=${BUILD:-build}

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

can_be_root() {
	[ "$(id -u)" = 0 ] || { command -v sudo >/dev/null && sudo true; }
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		fail "there is no sudo here; run this as root: $*"
	fi
}

# sudo would drop the variables that the tests heed.
make_as_root() {
	as_root env BUILD="$BUILD" CI="${CI:-}" PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-}" \
		TEST_CACHE="${TEST_CACHE:-}" make --silent "$@"
}

build() {
	make --silent --jobs "$(nproc)" "$@"
}
