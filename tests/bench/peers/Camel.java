import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.ext.web.client.WebClientOptions;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.io.aio.AIOSequentialFileFactory;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePattern;
import org.apache.camel.Predicate;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.builder.ThreadPoolBuilder;
import org.apache.camel.component.platform.http.vertx.VertxPlatformHttpServer;
import org.apache.camel.component.platform.http.vertx.VertxPlatformHttpServerConfiguration;
import org.apache.camel.component.sjms.SjmsComponent;
import org.apache.camel.component.vertx.http.VertxHttpComponent;
import org.apache.camel.main.Main;
import org.apache.camel.model.ProcessorDefinition;
import org.apache.camel.model.language.JsonPathExpression;
import org.apache.camel.model.language.XQueryExpression;
import org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository;
import org.messaginghub.pooled.jms.JmsPoolConnectionFactory;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * The benchmark's work in Apache Camel. Arguments: the mode, the port, the destination and this folder.
 * CAMEL_CLIENT (vertx-http, netty-http, http) and CAMEL_STORE (artemis, outbox) choose other ways than the fastest.
 */
public class Camel extends RouteBuilder {
    private static final int CONCURRENCY = 64;
    private static final int MOST_CONNECTIONS = 256;
    private static final int CORES = Runtime.getRuntime().availableProcessors();
    private static final int COPIES = 10;
    private static final String CLIENT = System.getenv().getOrDefault("CAMEL_CLIENT", "vertx-http");
    private static final boolean OUTBOX = "outbox".equals(System.getenv("CAMEL_STORE"));

    private final String mode;
    private final int port;
    private final String destination;
    private final String folder;

    private Camel(String[] arguments) {
        mode = arguments[0];
        port = Integer.parseInt(arguments[1]);
        destination = arguments[2];
        folder = arguments[3];
    }

    public static void main(String[] arguments) throws Exception {
        var main = new Main();
        main.configure().withStreamCachingEnabled(false).withJmxEnabled(false).addRoutesBuilder(new Camel(arguments));
        main.run();
    }

    @Override
    public void configure() throws Exception {
        var isDurable = !mode.equals("in-memory");
        listen(isDurable);
        if (isDurable) {
            openStore();
        }
        publish(receive("pass-through"), "in");
        route("header", header("X-Region").isEqualTo("north"));
        // XQuery reads the body into Saxon's own tree, which is faster than the DOM behind Camel's XPath.
        route("xml", new XQueryExpression("/*:Invoice/*:Region = 'north'"));
        route("json", new JsonPathExpression("$[?(@.region == 'north')]"));
        publish(receive("xslt").to("xslt-saxon:file:" + folder + "/invoice.xsl?output=bytes"), "in");
        publish(receive("xsd").to("validator:file:" + folder + "/invoice.xsd"), "in");
        if (mode.equals("one-way") && !OUTBOX) {
            fanOut();
            readFiles();
        }
    }

    private void listen(boolean isDurable) throws Exception {
        var server = new VertxPlatformHttpServerConfiguration();
        server.setBindHost("127.0.0.1");
        server.setBindPort(port);
        server.getBodyHandler().setHandleFileUploads(false);
        // A worker waits for its message's sync, so there is one for each connection and all can share a sync.
        // In memory, a few are faster.
        bindToRegistry("vertx", vertx(isDurable ? MOST_CONNECTIONS : 4 * CORES, CORES));
        getContext().addService(new VertxPlatformHttpServer(server));
        var client = getContext().getComponent("vertx-http", VertxHttpComponent.class);
        client.setWebClientOptions(new WebClientOptions().setMaxPoolSize(MOST_CONNECTIONS));
        // The client needs workers too, while the server's wait for it.
        client.setVertx(vertx(CORES, Math.max(1, CORES / 2)));
    }

    private static Vertx vertx(int workers, int loops) {
        return Vertx.vertx(new VertxOptions().setWorkerPoolSize(workers).setEventLoopPoolSize(loops).setPreferNativeTransport(true));
    }

    private void openStore() throws Exception {
        if (OUTBOX) {
            var database = new SingleConnectionDataSource("jdbc:sqlite:outbox.db?journal_mode=WAL&synchronous=FULL", true);
            database.getConnection().createStatement().execute("CREATE TABLE outbox (id INTEGER PRIMARY KEY, body BLOB)");
            bindToRegistry("database", database);
            var rows = from("sql:SELECT id, body FROM outbox ORDER BY id LIMIT 256?delay=1&greedy=true&useIterator=false")
                    .setHeader("last", simple("${body[last][id]}"));
            send(rows.split(body()).parallelProcessing().setBody(simple("${body[body]}")), "in");
            rows.to("sql:DELETE FROM outbox WHERE id <= :#last");
            return;
        }
        var settings = new ConfigurationImpl().setSecurityEnabled(false).setJMXManagementEnabled(false);
        settings.addAcceptorConfiguration("vm", "vm://0");
        settings.setJournalType(AIOSequentialFileFactory.isSupported() ? JournalType.ASYNCIO : JournalType.NIO);
        // `artemis create` sets this to what a sync takes. The default would keep senders waiting for longer.
        settings.setJournalBufferTimeout_AIO(150_000).setJournalBufferTimeout_NIO(150_000).setJournalPoolFiles(50);
        for (var copy = 0; copy < COPIES; copy++) {
            settings.addQueueConfiguration(QueueConfiguration.of("copy" + copy).setAddress("copies").setRoutingType(RoutingType.MULTICAST));
        }
        new EmbeddedActiveMQ().setConfiguration(settings).start();
        // Messages of 100 KB would otherwise go through a file each.
        var factory = new ActiveMQConnectionFactory("vm://0?minLargeMessageSize=400000&cacheDestinations=true");
        var pool = new JmsPoolConnectionFactory();
        pool.setConnectionFactory(factory);
        pool.setMaxSessionsPerConnection(2000);
        getContext().getComponent("sjms", SjmsComponent.class).setConnectionFactory(pool);
        for (var queue : new String[] {"in", "other"}) {
            send(from("sjms:queue:" + queue + "?replyToDeliveryPersistent=true&concurrentConsumers=" + CONCURRENCY), queue);
            // An exclusive queue of replies is the fastest kind, and takes a single producer.
            from("direct:" + queue).to(ExchangePattern.InOut, "sjms:queue:" + queue + "?replyToType=Exclusive&replyTo=" + queue + ".replies");
        }
    }

    private ProcessorDefinition<?> receive(String work) {
        return from("platform-http:/" + work).convertBodyTo(byte[].class);
    }

    private void route(String work, Predicate holds) {
        var choice = receive(work).choice();
        publish(choice.when(holds), "in");
        publish(choice.otherwise(), "other");
    }

    private void publish(ProcessorDefinition<?> route, String queue) {
        route.removeHeaders("*", Exchange.CONTENT_TYPE);
        switch (mode) {
            case "in-memory" -> send(route, queue);
            case "two-way" -> route.to("direct:" + queue);
            default -> store(route, OUTBOX ? "sql:INSERT INTO outbox (body) VALUES (:#${body})" : "sjms:queue:" + queue);
        }
    }

    private void store(ProcessorDefinition<?> route, String uri) {
        route.to(ExchangePattern.InOnly, uri).setBody(constant("")).setHeader(Exchange.HTTP_RESPONSE_CODE, constant(202));
    }

    private ProcessorDefinition<?> send(ProcessorDefinition<?> route, String path) {
        var address = destination + "/" + path;
        var uri = switch (CLIENT) {
            case "netty-http" -> "netty-http:" + address + "?keepAlive=true&producerPoolMaxIdle=" + MOST_CONNECTIONS;
            case "http" -> address + "?maxTotalConnections=" + MOST_CONNECTIONS + "&connectionsPerRoute=" + MOST_CONNECTIONS;
            default -> "vertx-http:" + address + "?httpMethod=POST";
        };
        return route.to(uri).convertBodyTo(byte[].class).removeHeaders("*", Exchange.CONTENT_TYPE);
    }

    private void fanOut() {
        store(receive("fan-out").removeHeaders("*", Exchange.CONTENT_TYPE), "sjms:topic:copies");
        for (var copy = 0; copy < COPIES; copy++) {
            send(from("sjms:queue:copies::copy" + copy + "?concurrentConsumers=" + CONCURRENCY / 4), "in/" + copy);
        }
    }

    /** A file stays until all of it is delivered, so these lose nothing without the broker. */
    private void readFiles() throws Exception {
        // A listing can show a file that another thread is about to finish.
        bindToRegistry("seen", MemoryIdempotentRepository.memoryIdempotentRepository(100_000));
        var polling = "?delete=true&delay=100&initialDelay=0&greedy=true&readLock=none&maxMessagesPerPoll=1000"
                + "&idempotent=true&idempotentRepository=#seen";
        send(from("file:files/folder" + polling).threads(CONCURRENCY / 4).convertBodyTo(byte[].class).removeHeaders("*"), "in");
        var pool = new ThreadPoolBuilder(getContext()).poolSize(4).maxPoolSize(4).maxQueueSize(256);
        var items = from("file:files/batch" + polling).split().tokenizeXML("Invoice").streaming();
        items.executorService(pool.build("items"));
        send(items.convertBodyTo(byte[].class).removeHeaders("*"), "in");
    }
}
