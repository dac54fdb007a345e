# Checks the signature of a payment provider's webhook, and passes payments on under a signature of our own.
#
# An HTTP adapter can do both by itself with `authentication`, and then answers a forgery with 401. The components
# that are used here work with any adapter, and at any point of a pipeline.
application: SignedWebhook
constants:
  LedgerUrl: http://127.0.0.1:9000
variables:
  Signature: {}
authentications:
  Provider: { type: hmac, key: "${PROVIDER_KEY}", header: X-Provider-Signature, prefix: sha256= }
  Ledger: { type: hmac, key: "${LEDGER_KEY}", encoding: base64 }
message_types:
  Event: { format: json, promotions: { Kind: /type } }
  Payment: { format: json }
pipelines:
  Check:
    components:
      - { use: hmac_verify, authentication: Provider }
      - use: classify
        rules: [{ when: '{{Promoted.Kind}} == "payment.settled"', message_type: Payment }]
  Sign:
    components:
      - { use: hmac_sign, authentication: Ledger, variable: Signature }
ports:
  WebhookIn:
    type: receive
    adapter: { use: http, path: /webhooks/payments, anonymous: true }
    adapter_message_type: Event
    solicit: { pipeline: Check }
  LedgerOut:
    type: send
    subscription: '{{Message.MessageType}} == "Payment"'
    solicit: { pipeline: Sign }
    adapter:
      use: http
      url: "{{Constant.LedgerUrl}}/payments"
      headers: { X-Signature: "{{Variable.Signature}}" }
  OtherEvents:
    type: "null"
    subscription: '{{Message.MessageType}} == "Event"'
