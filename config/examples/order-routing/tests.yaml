cases:
  - name: only the dollar order goes to the ERP, and both are archived
    port: OrdersIn
    file: batch.xml
    context: { Header.X-Channel: edi }
    expect:
      ErpOut:
        destination: /orders/A-1
        message_type: ErpOrder
        body: { number: A-1, channel: edi, region: AMER, lines: [{ sku: "085", quantity: 2 }] }
      Archive:
        - destination: A-1.xml
        - destination: A-2.xml
          body: |
            <Order xmlns="urn:example:order" id="A-2">
              <Country>FR</Country>
              <Currency>EUR</Currency>
              <Line sku="120" qty="1"/>
            </Order>

  - name: an order that breaks the schema is held, and the next one goes on
    port: OrdersIn
    body: |
      <Orders xmlns="urn:example:order">
        <Order id="B-1"><Country>US</Country><Currency>USD</Currency><Line sku="085" qty="0"/></Order>
        <Order id="B-2"><Country>DE</Country><Currency>USD</Currency><Line sku="085" qty="1"/></Order>
      </Orders>
    failures:
      - { port: OrdersIn, status: error, error: /Order/Line }
    expect:
      ErpOut: { body: { number: B-2, channel: web, region: EMEA, lines: [{ sku: "085", quantity: 1 }] } }
      Archive: { destination: B-2.xml }
