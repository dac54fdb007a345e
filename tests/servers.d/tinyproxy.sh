# Tinyproxy, an HTTP proxy that passes requests on to loopback only.
port=18888

fetch() { debian tinyproxy-bin; }

prepare() {
    printf '%s\n' '^localhost$' '^127\.0\.0\.1$' >allowed
    printf '%s\n' "Port $port" "Listen 127.0.0.1" "BasicAuth $user $password" "Filter \"$dir/allowed\"" \
        "FilterDefaultDeny Yes" "Timeout 60" >tinyproxy.conf
}

serve() { exec tinyproxy -d -c tinyproxy.conf; }

answers() { listens "$port"; }
