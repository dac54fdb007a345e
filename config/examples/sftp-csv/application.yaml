# Collects price lists from a supplier's SFTP server and sends each row by itself. A bad row is mailed to operations.
application: SftpCsv
constants:
  ShopUrl: http://127.0.0.1:9000
  SupplierHostKey: SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA   # `ssh-keyscan` prints the real one
authentications:
  Supplier: { type: basic, username: wharf, password: "${SFTP_PASSWORD}" }
  Mail: { type: basic, username: wharf, password: "${MAIL_PASSWORD}" }
  MailCa: { type: certificate, certificate: "${MAIL_CA}" }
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
    adapter:
      use: sftp
      host: localhost
      port: 12022
      host_key: "{{Constant.SupplierHostKey}}"
      authentication: Supplier
      folder: prices
      pattern: "*.csv"
      archive_folder: prices/done
    adapter_message_type: PriceList
    solicit: { pipeline: ReadRows, map: { universal: RowToPrice } }
    exception_message_type: BadRow
  Shop:
    type: send
    subscription: '{{Message.MessageType}} == "Price"'
    adapter: { use: http, method: PUT, url: "{{Constant.ShopUrl}}/prices/{{Promoted.Sku}}" }
  Operations:
    type: send
    subscription: '{{Message.MessageType}} == "BadRow"'
    adapter:
      use: smtp
      host: localhost
      port: 12587
      authentication: Mail
      ca: MailCa
      from: Wharf <wharf@example.com>
      to: ops@example.com
      subject: A bad row in {{Context.FileName}}
      text: "{{Error.Message}}"
      attachments: [{ name: row.csv }]
