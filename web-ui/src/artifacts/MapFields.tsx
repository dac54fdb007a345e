import { Button } from '@mantine/core';
import { useMemo } from 'react';
import { guessLanguage } from '../code/pretty';
import { asText } from '../document/json';
import { labelOf } from '../document/labels';
import type { MapDefinition } from '../document/types';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { ReferenceField } from '../forms/ReferenceField';
import { ChoiceField, CodeField } from '../forms/scalars';
import type { Schema } from '../forms/schema';
import { useKeptSample, useSampleType } from '../trials/useSample';
import { sampleTokens, starterCode } from './mapStarter';

const HELP: Record<string, { example: string; description: string }> = {
  template: {
    example: '{"order": {{Promoted.Id}}}',
    description: 'Write the result as it should look. Type `{{` to put in a promotion, or any value of the sample.',
  },
  jq: { example: '{order: .id}', description: 'A jq filter, with the message as its input.' },
  xslt: { example: '<xsl:stylesheet version="3.0" …', description: 'A stylesheet in XSLT 1.0, 2.0 or 3.0.' },
};

export function MapFields({ schema }: { schema: Schema }) {
  const form = useForm();
  const { language, code = '', target = '', source: stated } = form.get([]) as MapDefinition;
  const [chosen] = useSampleType(form.document);
  const source = stated ?? chosen;
  const [sourceType, format] = [
    form.document.message_types?.[source ?? ''],
    form.document.message_types?.[target]?.format,
  ];
  const sample = useKeptSample(form.document.application, source);
  const tokens = useMemo(() => sampleTokens(sample, sourceType), [sample, sourceType]);
  const starter = !code && !form.readOnly && starterCode(language, format, tokens);
  const isTemplate = language === 'template';
  const fitting = { guard_formulas: format === 'csv' && language !== 'xslt', bindings: !isTemplate };
  const unfitting = Object.entries(fitting).flatMap(([key, fits]) =>
    fits || form.get([key]) !== undefined ? [] : key,
  );
  const markup = language === 'xslt' || (isTemplate && guessLanguage(asText(code)) === 'xml');
  return (
    <>
      <div className="fields" data-columns="3">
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
        <ChoiceField path={['language']} label="Language" required schema={schema.properties?.language ?? {}} />
      </div>
      <div style={{ position: 'relative' }}>
        <CodeField
          path={['code']}
          label="Code"
          required
          schema={{ description: HELP[language]?.description }}
          language={markup ? 'xml' : language === 'jq' ? 'javascript' : 'text'}
          tokens={isTemplate}
          sample={tokens}
          lines={12}
          placeholder={HELP[language]?.example}
        />
        {starter && (
          <Button
            variant="default"
            pos="absolute"
            top={64}
            left={36}
            h={28}
            onClick={() => form.set(['code'], starter)}
          >
            {isTemplate ? 'Start from the sample' : 'Start from a plain copy'}
          </Button>
        )}
      </div>
      <Fields path={[]} schema={schema} except={['source', 'target', 'language', 'code', ...unfitting]} />
    </>
  );
}
