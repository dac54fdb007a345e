cases:
  - name: the good rows go on, and the bad one is mailed
    port: PricesIn
    file: prices.csv
    context: { FileName: prices.csv }
    failures:
      - { port: PricesIn, status: exception, error: "line 3" }
    expect:
      Shop: [{ destination: /prices/085 }, { destination: /prices/310 }]
      Operations: { destination: ops@example.com, contains: 120;Cleat }
