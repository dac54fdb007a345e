# SeaweedFS: S3 over HTTPS on PORT and over HTTP on PORT+1, with the bucket `wharf`. It uses the ports up to PORT+8.
port=18333
home=$tools/seaweedfs-4.18
# It takes a quarter of a minute to stop in good order, and loses nothing without.
stop_signal=KILL

fetch() { debian; conda seaweedfs=4.18; }

prepare() {
    mkdir -p data
    cat >s3.json <<END
{"identities": [{"name": "$user", "credentials": [{"accessKey": "$user", "secretKey": "$password"}],
  "actions": ["Admin", "Read", "Write", "List"]}]}
END
}

serve() {
    exec "$home/bin/weed" server -dir data -ip 127.0.0.1 -ip.bind 127.0.0.1 -master.telemetry=false \
        -master.volumeSizeLimitMB 256 -volume.max 40 -master.raftHashicorp -master.electionTimeout 500ms \
        -s3 -s3.config s3.json -s3.cert.file server.pem -s3.key.file server.key -s3.port.iceberg 0 \
        -s3.port.https "$port" -s3.port $((port + 1)) -s3.port.grpc $((port + 2)) \
        -master.port $((port + 3)) -master.port.grpc $((port + 4)) -volume.port $((port + 5)) \
        -volume.port.grpc $((port + 6)) -filer.port $((port + 7)) -filer.port.grpc $((port + 8))
}

s3() {
    curl -sf -m 5 --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u "$user:$password" \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "http://127.0.0.1:$((port + 1))/$1"
}

answers() { listens $((port + 1)) && { s3 wharf -X PUT; s3 wharf/.probe -X PUT -d probe; }; }
