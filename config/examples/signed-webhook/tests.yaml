environment: { PROVIDER_KEY: provider-test-key, LEDGER_KEY: ledger-test-key }
cases:
  - name: a signed payment is passed on with our signature
    port: WebhookIn
    body: '{"type":"payment.settled","amount":19.90}'
    context: { Header.X-Provider-Signature: sha256=54d89b9dae7b2385bb09ef3ad85d7cd5742ca5dde6cdef06ef60cd5b781093a9 }
    expect:
      LedgerOut:
        body: '{"type":"payment.settled","amount":19.90}'
        variables: { Signature: ZNputxTne4J/eh12GFDPtNa7kFpV2sNhrftKeVwj2o8= }

  - name: other events are dropped
    port: WebhookIn
    body: '{"type":"ping"}'
    context: { Header.X-Provider-Signature: sha256=fb05d779b2f0c7ee3cc0e405bd894534914641ad7de682c5d7fb63bf200c4606 }
    expect:
      OtherEvents: { message_type: Event }

  - name: a changed amount goes nowhere
    port: WebhookIn
    body: '{"type":"payment.settled","amount":1990}'
    context: { Header.X-Provider-Signature: sha256=54d89b9dae7b2385bb09ef3ad85d7cd5742ca5dde6cdef06ef60cd5b781093a9 }
    failures:
      - { port: WebhookIn, error: the signature does not match }
