# The schema lets Line repeat, so it is an array even in an order of one line.
.Order | {
  number: .["@id"],
  channel: $channel,
  region: region(.Country),
  lines: [.Line[] | {sku: .["@sku"], quantity: (.["@qty"] | tonumber)}]
}
