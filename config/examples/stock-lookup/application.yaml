# Answers GET /stock/{sku} from PostgreSQL while the caller waits. `schema.sql` makes the table.
application: StockLookup
authentications:
  Database: { type: basic, username: wharf, password: "${DB_PASSWORD}" }
  DatabaseCa: { type: certificate, certificate: "${DB_CA}" }
message_types:
  Question: { format: binary }
  Rows: { format: json }
  Stock: { format: json, promotions: { Sku: /sku } }
maps:
  FirstRow: { language: jq, target: Stock, code: '.[0] // {error: "there is no such article"}' }
ports:
  StockIn:
    type: receive
    mode: two_way
    durable: false
    adapter:
      use: http
      path: /stock/{sku}
      methods: [GET]
      anonymous: true
      status: "{{if(exists(Promoted.Sku), 200, 404)}}"
    adapter_message_type: Question
    response_subscription: '{{Message.MessageType}} == "Stock"'
  Warehouse:
    type: send
    mode: two_way
    subscription: '{{Message.MessageType}} == "Question"'
    adapter:
      use: sql
      driver: postgres
      host: localhost
      port: 15432
      database: wharf
      authentication: Database
      ca: DatabaseCa
      statement: SELECT sku, available, price FROM stock WHERE sku = :sku
      parameters:
        sku: { value: "{{Context.Path.sku}}" }
    adapter_message_type: Rows
    response: { map: { universal: FirstRow } }
