cases:
  - name: a row becomes an order, with its digits
    port: NewOrders
    body: '{"id": 2, "customer": "Example Marine", "total": 1.10}'
    expect:
      Api: { destination: /orders/2, body: '{"number": 2, "customer": "Example Marine", "total": 1.10}' }
