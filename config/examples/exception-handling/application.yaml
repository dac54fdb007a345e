# Every port sends its failures down one path, which opens a ticket and keeps the message.
application: ExceptionHandling
constants:
  BillingUrl: http://127.0.0.1:9000
  TicketsUrl: http://127.0.0.1:9001
schemas:
  Invoice:
    type: json_schema
    code: '{"type": "object", "required": ["number", "total"], "properties": {"total": {"type": "number"}}}'
message_types:
  Invoice: { format: json, schema: Invoice }
  Failed: { format: binary }
  Ticket: { format: json }
maps:
  FailureToTicket:
    language: template
    target: Ticket
    code: |
      {
        "title": "{{Error.MessageType}} failed on {{Error.Port}}",
        "stage": {{Error.Stage}},
        "cause": {{Error.Message}},
        "status": {{Error.StatusCode}}
      }
ports:
  InvoicesIn:
    type: receive
    adapter: { use: http, path: /invoices, anonymous: true }
    adapter_message_type: Invoice
    exception_message_type: Failed
  Billing:
    type: send
    subscription: '{{Message.MessageType}} == "Invoice"'
    adapter: { use: http, url: "{{Constant.BillingUrl}}/invoices" }
    retry: { count: 3, interval: 5s }
    exception_message_type: Failed
  Tickets:
    type: send
    solicit: { map: { universal: FailureToTicket } }
    adapter: { use: http, url: "{{Constant.TicketsUrl}}/tickets" }
  Keep:
    type: send
    adapter: { use: file, folder: failed, file_name: "{{Error.RunId}}.json" }
send_port_groups:
  Failures: { subscription: '{{Message.MessageType}} == "Failed"', ports: [Tickets, Keep] }
