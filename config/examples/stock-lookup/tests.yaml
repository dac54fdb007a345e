cases:
  - name: the caller gets the row
    port: StockIn
    context: { Path.sku: "085" }
    replies:
      Warehouse: { body: '[{"sku": "085", "available": 12, "price": 1.10}]' }
    expect: { Warehouse: {} }
    answer: { status: 200, body: '{"sku": "085", "available": 12, "price": 1.10}' }

  - name: an unknown article is a 404
    port: StockIn
    context: { Path.sku: X }
    replies:
      Warehouse: { body: "[]" }
    expect: { Warehouse: {} }
    answer: { status: 404 }
