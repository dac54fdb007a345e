# Azurite: Azure Blob Storage at https://localhost:PORT/wharf, with the container `wharf`. The account's key is the
# password in Base64. It writes its index to disk every few seconds and when it is stopped, so `kill` loses blobs.
port=10000
home=$tools/azurite-3.35.0

fetch() {
    debian
    [[ -x $home/node_modules/.bin/azurite-blob ]] || npm install --prefix "$home" --no-audit --no-fund --ignore-scripts azurite@3.35.0
}

prepare() { mkdir -p data; }

key=$(printf %s "$password" | base64)

serve() {
    AZURITE_ACCOUNTS=$user:$key exec "$home/node_modules/.bin/azurite-blob" --disableTelemetry --silent --location data \
        --skipApiVersionCheck --disableProductStyleUrl --blobHost 127.0.0.1 --blobPort "$port" --cert server.pem --key server.key
}

answers() { listens "$port"; }

populate() { azure PUT "" $'\nrestype:container' "?restype=container"; }

# A signed request with no body: the method, the path below the container, and the query as it is signed and as it is sent.
azure() {
    local headers=("x-ms-date:$(LC_ALL=C date -u '+%a, %d %b %Y %T GMT')" x-ms-version:2021-12-02) signature
    signature=$(printf '%s\n\n\n\n\n\n\n\n\n\n\n\n%s\n%s\n%s' "$1" "${headers[@]}" "/$user/$user/wharf$2$3" |
        openssl dgst -sha256 -hmac "$password" -binary | base64)
    curl -sSf --noproxy '*' --cacert ca.pem -X "$1" -H "${headers[0]}" -H "${headers[1]}" \
        -H "Authorization: SharedKey $user:$signature" "https://localhost:$port/$user/wharf$2$4"
}
