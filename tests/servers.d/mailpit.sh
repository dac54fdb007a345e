# Mailpit: SMTP that demands STARTTLS on PORT, and its web page and API on PORT+1. It takes mail for example.com only.
port=12587
home=$tools/mailpit-1.30.1

fetch() { debian; conda mailpit=1.30.1; }

prepare() { echo "$user:$password" >users; }

serve() {
    exec "$home/bin/mailpit" --database mail.db --max 0 --disable-version-check --smtp-disable-rdns --enable-chaos \
        --smtp "127.0.0.1:$port" --listen "127.0.0.1:$((port + 1))" --smtp-allowed-recipients '@example\.com$' \
        --smtp-auth-file users --smtp-tls-cert server.pem --smtp-tls-key server.key --smtp-require-starttls
}

answers() { listens "$port" && listens $((port + 1)); }
