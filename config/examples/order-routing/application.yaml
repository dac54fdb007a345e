# Takes batches of XML orders. Dollar orders go to the ERP as JSON, and every order is archived.
application: OrderRouting
constants:
  ErpUrl: http://127.0.0.1:9000
variables:
  Channel: { default: web }
authentications:
  Partners: { type: api_key, key: "${PARTNER_KEY}" }
schemas:
  Order: { type: xsd, file: schemas/order.xsd }
message_types:
  Batch: { format: xml }
  Order:
    format: xml
    schema: Order
    namespaces: { "": "urn:example:order" }
    promotions: { Id: /Order/@id, Currency: /Order/Currency }
  ErpOrder: { format: json }
functions:
  region:
    code: "function region(country) { return country === 'US' ? 'AMER' : 'EMEA' }"
maps:
  OrderToErp:
    language: jq
    source: Order
    target: ErpOrder
    file: maps/order-to-erp.jq
    bindings: { channel: "{{Variable.Channel}}" }
pipelines:
  Debatch:
    components:
      - { use: split, path: "/*/*", message_type: Order }
ports:
  OrdersIn:
    type: receive
    adapter: { use: http, path: /orders, authentication: Partners }
    adapter_message_type: Batch
    solicit:
      open_variables: { Channel: "{{Context.Header.X-Channel}}" }
      pipeline: Debatch
  ErpOut:
    type: send
    subscription: '{{Message.MessageType}} == "Order" && {{Promoted.Currency}} == "USD"'
    solicit:
      map: { typed: { Order: OrderToErp } }
    adapter: { use: http, method: PUT, url: "{{Constant.ErpUrl}}/orders/{{Promoted.Id}}" }
  Archive:
    type: send
    subscription: '{{Message.MessageType}} == "Order"'
    adapter: { use: file, folder: archive, file_name: "{{Promoted.Id}}.xml" }
