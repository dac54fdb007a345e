# RabbitMQ, for AMQP 0-9-1 and 1.0: TLS on PORT, none on PORT+1, and its management API on PORT+2.
port=15671
home=$tools/rabbitmq-server-4.2.5

fetch() { debian; conda rabbitmq-server=4.2.5; }

prepare() {
    echo '[rabbitmq_management].' >plugins
    cat >rabbitmq.conf <<END
default_user = $user
default_pass = $password
listeners.ssl.1 = 127.0.0.1:$port
listeners.tcp.1 = 127.0.0.1:$((port + 1))
management.tcp.ip = 127.0.0.1
management.tcp.port = $((port + 2))
ssl_options.cacertfile = $dir/ca.pem
ssl_options.certfile = $dir/server.pem
ssl_options.keyfile = $dir/server.key
ssl_options.verify = verify_none
END
}

serve() {
    export PATH=$home/bin:$PATH HOME=$dir RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf RABBITMQ_MNESIA_BASE=$dir/data \
        RABBITMQ_ENABLED_PLUGINS_FILE=$dir/plugins RABBITMQ_LOG_BASE=$dir RABBITMQ_LOGS=- \
        RABBITMQ_NODENAME=wharf@localhost RABBITMQ_DIST_PORT=$((port + 3)) ERL_EPMD_PORT=$((port + 4)) \
        ERL_EPMD_ADDRESS=127.0.0.1 RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='-kernel inet_dist_use_interface {127,0,0,1}'
    # Erlang would start it as a daemon, which nothing would end.
    epmd &
    exec rabbitmq-server
}

answers() { listens "$port" && listens $((port + 1)) && listens $((port + 2)); }
