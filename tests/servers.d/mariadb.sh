# MariaDB, with optional TLS and the database `wharf`.
port=13306

fetch() { debian mariadb-server; }

prepare() {
    chown mysql . server.key
    mariadb-install-db --no-defaults --user=mysql --datadir="$dir/data" --skip-test-db --innodb-log-file-size=32M
}

serve() {
    exec mariadbd --no-defaults --user=mysql --datadir="$dir/data" --socket="$dir/socket" --skip-name-resolve \
        --bind-address=127.0.0.1 --port="$port" --character-set-server=utf8mb4 --max-allowed-packet=64M \
        --innodb-log-file-size=32M --ssl-cert="$dir/server.pem" --ssl-key="$dir/server.key"
}

answers() { mariadb --no-defaults -S socket -e 'SELECT 1'; }

populate() {
    mariadb --no-defaults -S socket -e "CREATE DATABASE wharf; GRANT ALL ON wharf.* TO $user IDENTIFIED BY '$password'"
}
