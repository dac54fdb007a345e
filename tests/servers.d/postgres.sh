# PostgreSQL, with optional TLS: postgres://wharf:wharf-secret@127.0.0.1:PORT/wharf. The user may create databases.
port=15432
stop_signal=INT

fetch() { debian postgresql; }

program() { printf '%s\n' /usr/lib/postgresql/*/bin/"$1" | sort -V | tail -n 1; }
as_postgres=(setpriv --reuid postgres --regid postgres --init-groups)

prepare() {
    rm -rf data
    echo "$password" >password
    chown postgres . server.key
    "${as_postgres[@]}" "$(program initdb)" -D data -U "$user" --pwfile password -A scram-sha-256 -E UTF8 --locale C.UTF-8 --no-sync
    echo "CREATE DATABASE wharf" | "${as_postgres[@]}" "$(program postgres)" --single -D data postgres
}

serve() {
    rm -f data/postmaster.pid
    exec "${as_postgres[@]}" "$(program postgres)" -D data -h 127.0.0.1 -p "$port" -k "" -N 200 \
        -c ssl=on -c ssl_cert_file="$dir/server.pem" -c ssl_key_file="$dir/server.key"
}

answers() { "$(program pg_isready)" -h 127.0.0.1 -p "$port" -U "$user" -d wharf; }
