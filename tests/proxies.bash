# shellcheck shell=bash
# Tests reach only the servers that they start, so the harness hides the variables that name a proxy. The scripts that
# install packages for a test bring them back.

PROXY_VARIABLES=({http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY)

hide_proxies() {
	local name
	for name in "${PROXY_VARIABLES[@]}"; do
		[ -z "${!name:-}" ] || export "HIDDEN_$name=${!name}"
		unset "$name"
	done
}

restore_proxies() {
	local name hidden
	for name in "${PROXY_VARIABLES[@]}"; do
		hidden=HIDDEN_$name
		[ -z "${!hidden:-}" ] || export "$name=${!hidden}"
	done
}
