# Apache Kafka: TLS with PLAIN and SCRAM on PORT, and no encryption or login on PORT+1. It creates topics on first use.
port=19092
home=$tools/kafka-4.1.0

fetch() {
    debian kcat
    command -v java >/dev/null || debian default-jre-headless
    command -v mvn >/dev/null || debian maven
    [[ -d $home ]] || {
        mvn -B -q -f "$here/servers.d/kafka/pom.xml" dependency:copy-dependencies -DoutputDirectory="$home.part"
        mv "$home.part" "$home"
    }
}

java=(java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$home/*")

prepare() {
    cat server.key server.pem >keystore.pem
    cat >server.properties <<END
process.roles=broker,controller
node.id=1
log.dirs=$dir/data
listeners=SECURE://127.0.0.1:$port,OPEN://127.0.0.1:$((port + 1)),CONTROLLER://127.0.0.1:$((port + 2))
advertised.listeners=SECURE://localhost:$port,OPEN://127.0.0.1:$((port + 1))
listener.security.protocol.map=SECURE:SASL_SSL,OPEN:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=OPEN
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$((port + 2))
ssl.keystore.type=PEM
ssl.keystore.location=$dir/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_$user="$password";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
message.max.bytes=16777216
num.partitions=3
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
END
    "${java[@]}" kafka.tools.StorageTool format -t wharfwharfwharfwharfAA -c server.properties \
        -S "SCRAM-SHA-256=[name=$user,password=$password]" -S "SCRAM-SHA-512=[name=$user,password=$password]"
}

serve() { exec "${java[@]}" kafka.Kafka server.properties; }

answers() { listens $((port + 1)) && kcat -b "127.0.0.1:$((port + 1))" -L -m 1 | grep -q 'broker 1 at'; }
