# Answers GET /stock/{sku} with JSON, by asking a SOAP service while the caller waits.
application: Lookup
constants:
  WarehouseUrl: http://127.0.0.1:9000
variables:
  Sku: {}
message_types:
  Question: { format: binary }
  GetStock: { format: xml }
  Level: { format: xml }
  Stock: { format: json, promotions: { Known: /known } }
maps:
  Ask:
    language: template
    target: GetStock
    code: <GetStock xmlns="urn:example:warehouse"><Sku>{{Variable.Sku}}</Sku></GetStock>
  Tell:
    language: jq
    target: Stock
    bindings: { sku: "{{Variable.Sku}}" }
    code: '.StockLevel | {sku: $sku, known: (. != ""), available: (.Available? // "0" | tonumber)}'
pipelines:
  ToSoap: { components: [{ use: envelope, format: soap12, soap_action: "urn:example:warehouse:GetStock" }] }
  FromSoap: { components: [{ use: envelope, action: unwrap }] }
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
      status: "{{if(Promoted.Known, 200, 404)}}"
    adapter_message_type: Question
    solicit:
      open_variables: { Sku: "{{Context.Path.sku}}" }
    response_subscription: '{{Message.MessageType}} == "Stock"'
  Warehouse:
    type: send
    mode: two_way
    subscription: '{{Message.MessageType}} == "Question"'
    solicit: { map: { universal: Ask }, pipeline: ToSoap }
    adapter: { use: http, url: "{{Constant.WarehouseUrl}}/soap", timeout: 5s }
    adapter_message_type: Level
    response: { pipeline: FromSoap, map: { universal: Tell } }
