cases:
  - name: the caller gets the stock level
    port: StockIn
    context: { Path.sku: R&D-1 }
    replies:
      Warehouse:
        body: |
          <s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body>
            <StockLevel xmlns="urn:example:warehouse"><Available>12</Available></StockLevel>
          </s:Body></s:Envelope>
    expect:
      Warehouse:
        body: |
          <Envelope xmlns="http://www.w3.org/2003/05/soap-envelope">
            <Body><GetStock xmlns="urn:example:warehouse"><Sku>R&amp;D-1</Sku></GetStock></Body>
          </Envelope>
    answer:
      status: 200
      body: { sku: R&D-1, known: true, available: 12 }

  - name: an unknown article is a 404
    port: StockIn
    context: { Path.sku: X }
    replies:
      Warehouse:
        body: <Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><StockLevel/></Body></Envelope>
    expect:
      Warehouse: { contains: <Sku>X</Sku> }
    answer: { status: 404 }
