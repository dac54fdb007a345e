import {
  ArrowLeftRight,
  FileCheck,
  FileType,
  Group,
  KeyRound,
  Layers,
  Pin,
  Plug,
  SquareFunction,
  Variable,
  type LucideIcon,
} from 'lucide-react';
import type { Json, Section } from '../document/types';

interface Kind {
  singular: string;
  plural: string;
  icon: LucideIcon;
  about: string;
  /** What a new one starts as. */
  fresh: Json;
}

export const KINDS: Record<Section, Kind> = {
  ports: {
    singular: 'port',
    plural: 'Ports',
    icon: Plug,
    about: 'A receive port brings messages onto the bus. A send port subscribes to them and delivers them.',
    fresh: { type: 'receive', adapter: { use: 'http' } },
  },
  message_types: {
    singular: 'Message Type',
    plural: 'Message Types',
    icon: FileType,
    about: 'A name for a kind of message, with the values to route and search by.',
    fresh: { format: 'json' },
  },
  maps: {
    singular: 'map',
    plural: 'Maps',
    icon: ArrowLeftRight,
    about: 'A map turns one Message Type into another, with a template, jq or XSLT.',
    fresh: { language: 'template' },
  },
  pipelines: {
    singular: 'pipeline',
    plural: 'Pipelines',
    icon: Layers,
    about: 'A pipeline decodes, splits, validates or encodes a message on its way through a port.',
    fresh: {},
  },
  schemas: {
    singular: 'schema',
    plural: 'Schemas',
    icon: FileCheck,
    about: 'An XSD or JSON Schema that every message of a type must satisfy.',
    fresh: { type: 'json_schema' },
  },
  functions: {
    singular: 'function',
    plural: 'Functions',
    icon: SquareFunction,
    about: 'JavaScript that expressions, templates and maps can call by name.',
    fresh: {},
  },
  variables: {
    singular: 'variable',
    plural: 'Variables',
    icon: Variable,
    about: 'Values that ports assign: one for each flow, or one for the whole Application.',
    fresh: { scope: 'flow' },
  },
  constants: {
    singular: 'constant',
    plural: 'Constants',
    icon: Pin,
    about: 'Fixed values, such as addresses and limits, that any setting can use.',
    fresh: '',
  },
  authentications: {
    singular: 'authentication',
    plural: 'Authentications',
    icon: KeyRound,
    about: 'Keys and passwords that ports demand or present. They are never shown again.',
    fresh: { type: 'api_key' },
  },
  send_port_groups: {
    singular: 'send port group',
    plural: 'Send port groups',
    icon: Group,
    about: 'One subscription that delivers to several ports.',
    fresh: { ports: [] },
  },
};

export const abilityFor = (section: Section) => (section === 'authentications' ? 'authentications' : 'contribute');
