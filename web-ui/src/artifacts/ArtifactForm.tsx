import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useCatalogue } from '../api/applications';
import { asText } from '../document/json';
import type { Section } from '../document/types';
import { AnyField } from '../forms/AnyField';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import { CodeField } from '../forms/scalars';
import { sectionSchema, type Schema } from '../forms/schema';
import { PortForm } from '../ports/PortForm';
import { MapTrial } from '../trials/MapTrial';
import { PipelineTrial } from '../trials/PipelineTrial';
import { MapFields } from './MapFields';
import { PipelineFields } from './PipelineFields';
import { PromotionSample } from './PromotionSample';
import { VariableValue } from './VariableValue';

/** Each kind lays out the settings that need it, and the schema supplies the rest. */
export function ArtifactForm({ section, nameField }: { section: Section; nameField: ReactNode }) {
  const schema = sectionSchema(useCatalogue(), section);
  const form = useForm();
  if (section === 'ports') return <PortForm schema={schema} nameField={nameField} />;
  const own: Partial<Record<Section, ReactNode>> = {
    message_types: <MessageTypeFields schema={schema} />,
    maps: <MapFields schema={schema} />,
    pipelines: <PipelineFields schema={schema} />,
    schemas: (
      <CodeFields schema={schema} language={form.get(['type']) === 'xsd' ? 'xml' : 'json'} example="Paste the schema" />
    ),
    functions: (
      <CodeFields
        schema={schema}
        language="javascript"
        example={`function ${form.name}(value) {\n  return value;\n}`}
      />
    ),
    constants: (
      <AnyField
        path={[]}
        label="Value"
        required
        schema={{
          description: `Read it as \`{{Constant.${form.name}}}\`. Anyone who sees the Application sees it, so keep secrets in authentications.`,
        }}
      />
    ),
  };
  const aside: Partial<Record<Section, ReactNode>> = {
    message_types: !form.readOnly && <PromotionSample />,
    maps: !form.readOnly && <MapTrial />,
    pipelines: !form.readOnly && <PipelineTrial />,
    variables: form.saved(['scope']) === 'application' && <VariableValue />,
  };
  return (
    <div className="editor">
      <Stack className="card padded" gap={14}>
        {nameField}
        {section !== 'constants' && <Problems path={[]} />}
        {own[section] ?? <Fields path={[]} schema={schema} />}
      </Stack>
      {aside[section] && <aside aria-label="Try it">{aside[section]}</aside>}
    </div>
  );
}

function MessageTypeFields({ schema }: { schema: Schema }) {
  const form = useForm();
  const format = form.get(['format']);
  const shown = (key: string, formats: string[]) => (formats.includes(asText(format)) || form.get([key]) ? [key] : []);
  const structured = [
    ...shown('promotions', ['xml', 'json']),
    ...shown('namespaces', ['xml']),
    ...shown('schema', ['xml', 'json']),
  ];
  return (
    <>
      <Fields path={[]} schema={schema} only={['format', 'description', ...structured]} />
      <Fields path={[]} schema={schema} except={['format', 'description', 'promotions', 'namespaces', 'schema']} />
    </>
  );
}

function CodeFields({
  schema,
  language,
  example,
}: {
  schema: Schema;
  language: 'xml' | 'json' | 'javascript';
  example: string;
}) {
  return (
    <>
      <Fields path={[]} schema={schema} except={['code']} />
      <CodeField
        path={['code']}
        label="Code"
        required
        schema={schema.properties?.code ?? {}}
        language={language}
        lines={14}
        placeholder={example}
      />
    </>
  );
}
