# Picks up price lists from a folder and sends each row by itself. A bad row is set aside, and the others go on.
application: CsvBatch
constants:
  ShopUrl: http://127.0.0.1:9000
message_types:
  PriceList: { format: csv }
  Rows: { format: json }
  Price: { format: json, promotions: { Sku: /sku } }
  BadRow: { format: csv }
maps:
  RowToPrice:
    language: jq
    target: Price
    code: ".[0] | {sku, name, price: (.price | tonumber)}"
pipelines:
  ReadRows:
    components:
      - { use: split }
      - { use: csv_to_json, message_type: Rows }
ports:
  PricesIn:
    type: receive
    adapter: { use: file, folder: prices, pattern: "*.csv" }
    adapter_message_type: PriceList
    solicit: { pipeline: ReadRows, map: { universal: RowToPrice } }
    exception_message_type: BadRow
  Shop:
    type: send
    subscription: '{{Message.MessageType}} == "Price"'
    adapter: { use: http, method: PUT, url: "{{Constant.ShopUrl}}/prices/{{Promoted.Sku}}" }
  Rejects:
    type: send
    subscription: '{{Message.MessageType}} == "BadRow"'
    adapter: { use: file, folder: rejected }
