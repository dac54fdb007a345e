/** The manual's labels, where a key does not spell them out. */
const LABELS: Record<string, string> = {
  adapter_message_type: 'Adapter Message Type',
  exception_message_type: 'Exception Message Type',
  message_type: 'Message Type',
  response_subscription: 'Response Subscription Expression',
  source: 'Source Message Type',
  target: 'Target Message Type',
  one_way: 'One-way',
  two_way: 'Two-way',
  json_schema: 'JSON Schema',
  jq: 'jq',
  oauth2: 'OAuth 2',
  amqp: 'AMQP 0-9-1 (RabbitMQ)',
  amqp10: 'AMQP 1.0 (Service Bus)',
  azure_blob: 'Azure Blob Storage',
  ca: 'Certificate authority',
  postgres: 'PostgreSQL',
  mysql: 'MySQL',
  sqlite: 'SQLite',
  soap11: 'SOAP 1.1',
  soap12: 'SOAP 1.2',
};
const CAPITALS =
  /\b(url|http|https|xml|json|csv|txt|xsd|xslt|xlsx|api|hmac|pgp|mime|smime|sftp|ftp|smtp|imap|amqp|mqtt|sql|tls|starttls|ssh|html|uuid|id|soap|s3|sha\d+)\b/g;

export function labelOf(key: string): string {
  const words = key
    .replaceAll('_', ' ')
    .replace(/\bapplication\b/, 'Application')
    .replace(CAPITALS, (word) => word.toUpperCase());
  return Object.hasOwn(LABELS, key) ? LABELS[key]! : words.charAt(0).toUpperCase() + words.slice(1);
}
