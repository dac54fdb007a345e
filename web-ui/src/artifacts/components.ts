import type { Api } from '../api/client';
import { resolve, type Schema } from '../forms/schema';

/** In running order. The catalogue does not say a component's stage, and one that is not listed shows under Any. */
const BY_STAGE: Record<string, string[]> = {
  Decode: ['decompress', 'base64_decode', 'transcode', 'hmac_verify', 'pgp_decrypt', 'pgp_verify', 'mime_decode'],
  Disassemble: ['split', 'csv_to_json', 'csv_to_xml', 'xlsx_to_json', 'flat_file_to_xml', 'xml_to_json'],
  Any: [],
  Assemble: ['json_to_csv', 'xml_to_csv', 'xml_to_flat_file', 'json_to_xml', 'envelope'],
  Encode: ['compress', 'base64_encode', 'hmac_sign', 'pgp_encrypt', 'pgp_sign', 'mime_encode', 'smime_encode'],
};

export const STAGES = Object.keys(BY_STAGE);

export const stageOf = (use: string) => STAGES.find((stage) => BY_STAGE[stage]?.includes(use)) ?? 'Any';

/** A component's own settings, and the two that all have. */
export function componentSchema(catalogue: Api['Catalogue'], use: string): Schema {
  const own = resolve(catalogue.components.find((kind) => kind.name === use)?.schema);
  const common = {
    message_type: {
      type: 'string',
      description: 'The type of each message that it emits. Left out, the type carries on.',
    },
    label: { type: 'string', description: 'A port can override the settings of a component that has one.' },
  };
  return { ...own, properties: { ...own.properties, ...common } };
}
