# Orders come in as JSON over HTTP and as XML files, and are routed by what they hold.
application: Orders
description: Takes orders from the web shop and from files, routes them by country, and invoices them.
tracking: enabled_with_body

constants:
  ReviewAbove: 1000

message_types:
  Order:
    format: json
    description: One order, as the web shop posts it.
    promotions: { Id: /id, Country: /country, Total: /total, Quantity: /quantity }
  XmlOrder:
    format: xml
    promotions: { Id: /Order/@id, Country: /Order/ShipTo/Country, Total: /Order/Total }
  QuoteRequest:
    format: json
    promotions: { Id: /id, Country: /country, Total: /total }
  Quote: { format: json }
  Invoice: { format: json }
  Return:
    format: json
    description: Nothing subscribes to it yet, so its messages are suspended.
    promotions: { Id: /id, Order: /order }
  Alert: { format: json, promotions: { Rule: /rule, State: /state } }

maps:
  XmlToOrder:
    language: template
    target: Order
    code: '{"id": {{Promoted.Id}}, "country": {{Promoted.Country}}, "total": {{number(Promoted.Total)}}}'
  OrderToInvoice:
    language: template
    source: Order
    target: Invoice
    code: |
      {
        "id": {{Promoted.Id}},
        "country": {{Promoted.Country}},
        "unit_price": {{round(Promoted.Total / coalesce(Promoted.Quantity, 1), 2)}},
        "total": {{Promoted.Total}}
      }
  AddShipping:
    language: template
    target: Quote
    code: |
      {"id": {{Promoted.Id}}, "total_with_shipping": {{Promoted.Total + if(Promoted.Country == "US", 5, 12.50)}}}

ports:
  WebOrders:
    type: receive
    adapter: { use: http, path: /orders, anonymous: true }
    adapter_message_type: Order
  FileOrders:
    type: receive
    adapter: { use: file, folder: inbox, pattern: "*.xml", settle: 500ms }
    adapter_message_type: XmlOrder
    solicit:
      map: { universal: XmlToOrder }
  Returns:
    type: receive
    adapter: { use: http, path: /returns, anonymous: true }
    adapter_message_type: Return

  Americas:
    type: send
    subscription: '{{Message.MessageType}} == "Order" && {{Promoted.Country}} in ["US", "CA"]'
    adapter: { use: file, folder: americas, file_name: "{{Promoted.Id}}.json" }
  RestOfWorld:
    type: send
    subscription: '{{Message.MessageType}} == "Order" && {{Promoted.Country}} != ["US", "CA"]'
    adapter: { use: file, folder: rest-of-world, file_name: "{{Promoted.Id}}.json" }
  Review:
    type: send
    subscription: '{{Message.MessageType}} == "Order" && {{Promoted.Total}} > {{Constant.ReviewAbove}}'
    adapter: { use: file, folder: review, file_name: "{{Promoted.Id}}.json" }

  Invoicing:
    type: send
    subscription: '{{Message.MessageType}} == "Order"'
    solicit:
      map: { typed: { Order: OrderToInvoice } }
    adapter: { use: file, folder: invoices, file_name: "{{Promoted.Id}}.json" }

  # A caller waits here while a loopback port works out the answer.
  Quotes:
    type: receive
    mode: two_way
    adapter: { use: http, path: /quote, anonymous: true }
    adapter_message_type: QuoteRequest
    response_subscription: '{{Message.MessageType}} == "Quote"'
  Pricing:
    type: loopback
    subscription: '{{Message.MessageType}} == "QuoteRequest"'
    solicit:
      map: { universal: AddShipping }

  Watch:
    type: receive
    adapter: { use: alerts, poll: 2s }
    adapter_message_type: Alert
  AlertLog:
    type: send
    subscription: '{{Message.MessageType}} == "Alert"'
    adapter: { use: file, folder: alerts }
