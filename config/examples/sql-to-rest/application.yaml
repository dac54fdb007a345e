# Asks PostgreSQL for new orders every ten seconds, and puts each to a REST API. `schema.sql` makes the table.
application: SqlToRest
constants:
  ApiUrl: http://127.0.0.1:9000
authentications:
  Database: { type: basic, username: wharf, password: "${DB_PASSWORD}" }
  DatabaseCa: { type: certificate, certificate: "${DB_CA}" }
message_types:
  OrderRow: { format: json }
  Order: { format: json, promotions: { Number: /number } }
maps:
  RowToOrder: { language: jq, target: Order, code: "{number: .id, customer, total}" }
ports:
  NewOrders:
    type: receive
    adapter:
      use: sql
      driver: postgres
      host: localhost
      port: 15432
      database: wharf
      authentication: Database
      ca: DatabaseCa
      poll: 10s
      query: SELECT id, customer, total FROM orders WHERE id > :watermark ORDER BY id LIMIT 1000
      watermark: { column: id, start: 0 }
    adapter_message_type: OrderRow
    solicit: { map: { universal: RowToOrder } }
  Api:
    type: send
    subscription: '{{Message.MessageType}} == "Order"'
    adapter: { use: http, method: PUT, url: "{{Constant.ApiUrl}}/orders/{{Promoted.Number}}" }
