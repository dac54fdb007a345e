cases:
  - name: a good invoice raises nothing
    port: InvoicesIn
    body: { number: I-1, total: 20 }
    expect:
      Billing: { body: { number: I-1, total: 20 } }

  - name: an invalid invoice becomes a ticket and never reaches billing
    port: InvoicesIn
    body: { number: I-2 }
    failures:
      - { port: InvoicesIn, status: exception }
    expect:
      Tickets: { contains: '\"total\" is a required property' }
      Keep: { body: { number: I-2 } }

  - name: a refusal by billing becomes a ticket
    port: InvoicesIn
    body: { number: I-3, total: 20 }
    replies:
      Billing: { status: 409, error: the invoice exists }
    failures:
      - { port: Billing, status: exception }
    expect:
      Billing: {}
      Tickets:
        body: { title: Invoice failed on Billing, stage: Adapter, cause: the invoice exists, status: 409 }
      Keep: { body: { number: I-3, total: 20 } }
