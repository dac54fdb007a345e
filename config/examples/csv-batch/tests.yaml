cases:
  - name: one bad row does not stop the batch
    port: PricesIn
    file: prices.csv
    failures:
      - { port: PricesIn, status: exception, error: "line 3: it has 2 cells, but there are 3 columns" }
    expect:
      Shop:
        - { destination: /prices/085, body: '{"sku": "085", "name": "Rope; 10 m", "price": 1.10}' }
        - { destination: /prices/310, body: '{"sku": "310", "name": "Fender", "price": 24.00}' }
      Rejects:
        body: |
          sku;name;price
          120;Cleat

  - name: a list with no rows is a success
    port: PricesIn
    body: sku,name,price
