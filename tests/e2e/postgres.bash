# shellcheck shell=bash
# A PostgreSQL server of the test's own, and the workload that is its client.

# Sets POSTGRES to the folder of the server's programs, and CLIENTS_DLL.
needs_postgres() {
	local initdb
	initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | tail -n 1) || missing "PostgreSQL is not installed"
	POSTGRES=${initdb%/*}
	CLIENTS_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/clients")/clients.dll
	export POSTGRES CLIENTS_DLL
}

# Use it inside `isolated` or `once`, which end the server. It has no port, only a socket in their private /tmp.
# Sets DATABASE to the connection string.
start_postgres() {
	local as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups env --chdir=/tmp)
	"${as_nobody[@]}" "$POSTGRES/initdb" --pgdata=/tmp/postgres --username=me --auth=trust --no-sync --no-locale >postgres.log
	"${as_nobody[@]}" "$POSTGRES/pg_ctl" start --pgdata=/tmp/postgres --wait --timeout="$PATIENCE_S" \
		--options='-c listen_addresses= -k /tmp -c fsync=off -c shared_buffers=1MB -c dynamic_shared_memory_type=mmap' \
		>>postgres.log 2>&1 || fail "PostgreSQL did not start: $(<postgres.log)"
	export DATABASE='Host=/tmp;Username=me;Password=s3cr3t-password;Database=postgres;Persist Security Info=true'
}

# secrets_in FILE: the workload's secrets that it holds, in UTF-8 or UTF-16.
secrets_in() {
	tr -d '\0' <"$1" | { grep -aoE 's3cr3t-[a-z-]*' || true; } | sort -u
}

assert_no_secrets() {
	local file found
	for file; do
		[ -s "$file" ] || fail "$file is missing or empty" || return
		found=$(secrets_in "$file")
		[ -z "$found" ] || fail "$file holds: $found" || return
	done
}
