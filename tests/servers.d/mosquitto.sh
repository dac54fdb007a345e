# Mosquitto: TLS on PORT, and none on PORT+1. It writes its queues to disk when it is stopped, so `kill` loses them.
port=18883

fetch() { debian mosquitto mosquitto-clients; }

prepare() {
    mosquitto_passwd -b -c users "$user" "$password"
    cat >mosquitto.conf <<END
user root
password_file $dir/users
persistence true
persistence_location $dir/
max_queued_messages 0
max_inflight_messages 500
set_tcp_nodelay true
listener $port 127.0.0.1
certfile $dir/server.pem
keyfile $dir/server.key
listener $((port + 1)) 127.0.0.1
END
}

serve() { exec mosquitto -c mosquitto.conf; }

answers() { listens $((port + 1)); }
