# A scratch PostgreSQL server for the tests, run by the scripts' account. Sourced after lib.sh.

# Sets postgres_address. The superuser is `postgres`, with that as its password.
start_postgres() {
  pg_ctl=$(printf '%s\n' /usr/lib/postgresql/*/bin/pg_ctl | sort -V | tail -1)
  postgres_data=$(as_account mktemp -d)
  as_account sh -ec 'echo postgres >"$1/password"
    "$0" initdb -s -D "$1/data" -o "--username=postgres --pwfile=$1/password --auth=scram-sha-256 --encoding=UTF8 --no-sync"' \
    "$pg_ctl" "$postgres_data"
  local port
  # Below the range that outgoing connections take their ports from.
  for port in $(shuf -i 20000-30000 -n 10); do
    postgres_address=127.0.0.1:$port
    as_account "$pg_ctl" start -s -D "$postgres_data/data" -l "$postgres_data/log" \
      -o "-p $port -h 127.0.0.1 -k '' -c fsync=off -c autovacuum=off -c max_connections=300" && return
  done
  as_account cat "$postgres_data/log" >&2
  return 1
}

stop_postgres() {
  as_account "$pg_ctl" stop -s -D "$postgres_data/data" --mode=immediate || true
  as_account rm -rf "$postgres_data"
}
