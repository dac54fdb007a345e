// The parts of an Application document that screens read. Forms take the whole of it from the catalogue's schema.

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const SECTIONS = [
  'ports',
  'message_types',
  'maps',
  'pipelines',
  'schemas',
  'functions',
  'variables',
  'constants',
  'authentications',
  'send_port_groups',
] as const;
export type Section = (typeof SECTIONS)[number];

export type Plugin = JsonObject & { use: string };

export type Leg = {
  pipeline?: string | { name: string; settings?: Record<string, JsonObject> };
  map?: { typed?: Record<string, string>; universal?: string };
};

export type Port = {
  type: 'receive' | 'send' | 'loopback' | 'null';
  mode?: 'one_way' | 'two_way';
  state?: 'started' | 'stopped' | 'disabled';
  adapter?: Plugin;
  adapter_message_type?: string;
  exception_message_type?: string;
  subscription?: string;
  response_subscription?: string;
  solicit?: Leg;
  response?: Leg;
};

export type MessageType = {
  format: string;
  namespaces?: Record<string, string>;
  promotions?: Record<string, string | { path: string }>;
};

export type MapDefinition = { language: string; source?: string; target?: string; code?: string };

export type Application = {
  application: string;
  description?: string;
  ports?: Record<string, Port>;
  message_types?: Record<string, MessageType>;
  maps?: Record<string, MapDefinition>;
  pipelines?: Record<string, { components?: Plugin[] }>;
  send_port_groups?: Record<string, { subscription: string; ports: string[] }>;
} & Partial<Record<Section, JsonObject>>;

export const namesIn = (document: Application, section: Section) => Object.keys(document[section] ?? {});

export const promotionNames = (document: Application) => [
  ...new Set(
    Object.values<MessageType>(document.message_types ?? {}).flatMap((type) => Object.keys(type.promotions ?? {})),
  ),
];
