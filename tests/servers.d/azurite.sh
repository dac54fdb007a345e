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

# The file `sas` holds a query that allows any request.
populate() {
    local signature
    signature=$(printf '%s\n' "$user" rwdlac b sco '' 2999-01-01 '' '' 2019-12-12 | openssl dgst -sha256 -hmac "$password" -binary | base64)
    printf %s "sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2999-01-01&sig=${signature//+/%2B}" >sas
    curl -sSf --noproxy '*' --cacert ca.pem -X PUT "https://localhost:$port/$user/wharf?restype=container&$(cat sas)"
}
