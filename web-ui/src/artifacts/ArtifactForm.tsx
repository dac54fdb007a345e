import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useCatalogue } from '../api/applications';
import { guessLanguage } from '../code/pretty';
import { asText } from '../document/json';
import { labelOf } from '../document/labels';
import type { Section } from '../document/types';
import { AnyField } from '../forms/AnyField';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import { ReferenceField } from '../forms/ReferenceField';
import { CodeField } from '../forms/scalars';
import { sectionSchema, type Schema } from '../forms/schema';
import { PortForm } from '../ports/PortForm';
import { MapTrial } from '../trials/MapTrial';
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

const MAP_EXAMPLES: Record<string, string> = {
  template: '{"order": {{Promoted.Id}}}',
  jq: '{order: .id}',
  xslt: '<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">…',
};

function MapFields({ schema }: { schema: Schema }) {
  const form = useForm();
  const language = asText(form.get(['language']));
  const writesCsv =
    language === 'template' && form.document.message_types?.[asText(form.get(['target']))]?.format === 'csv';
  const unfitting = writesCsv || form.get(['guard_formulas']) !== undefined ? [] : ['guard_formulas'];
  const markup =
    language === 'xslt' || (language === 'template' && guessLanguage(asText(form.get(['code']))) === 'xml');
  return (
    <>
      <div className="fields">
        {['source', 'target'].map((key) => (
          <div key={key} data-narrow>
            <ReferenceField
              path={[key]}
              label={labelOf(key)}
              schema={{}}
              section="message_types"
              required={key === 'target' && language !== 'xslt'}
            />
          </div>
        ))}
      </div>
      <Fields path={[]} schema={schema} only={['language']} />
      <CodeField
        path={['code']}
        label="Code"
        required
        schema={{}}
        language={markup ? 'xml' : language === 'jq' ? 'javascript' : 'text'}
        tokens={language === 'template'}
        placeholder={MAP_EXAMPLES[language]}
      />
      <Fields path={[]} schema={schema} except={['source', 'target', 'language', 'code', ...unfitting]} />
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
