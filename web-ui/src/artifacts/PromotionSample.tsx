import { Stack } from '@mantine/core';
import { Check, Plus } from 'lucide-react';
import { useEffect, useEffectEvent, useMemo, useState } from 'react';
import { CodeEditor } from '../code/CodeEditor';
import type { MessageType } from '../document/types';
import { useForm } from '../forms/form';
import { keepSample, useKeptSample } from '../trials/useSample';
import { LatestButton } from '../trials/SampleInput';
import { Notice } from '../ui/Notice';
import { Card } from '../ui/Page';
import { jsonValues, xmlValues, type SampleValue } from './sampleValues';

export function PromotionSample() {
  const form = useForm();
  const { format, namespaces, promotions = {} } = form.get([]) as MessageType;
  const [typed, setSample] = useState<string>();
  const kept = useKeptSample(form.document.application, form.name);
  const sample = typed ?? kept;
  // Only when the form closes is the name settled that the sample belongs to.
  const keep = useEffectEvent(() => keepSample(form.document.application, form.name, sample));
  useEffect(() => () => keep(), []);
  const read = useMemo((): { values: SampleValue[]; namespaces?: Record<string, string>; error?: string } => {
    try {
      if (sample.trim() === '') return { values: [] };
      return format === 'xml' ? xmlValues(sample, namespaces ?? {}) : { values: jsonValues(sample) };
    } catch (error) {
      return { values: [], error: `This is not ${format.toUpperCase()}: ${(error as Error).message}` };
    }
  }, [sample, format, namespaces]);
  if (format !== 'xml' && format !== 'json') {
    return (
      <Notice tone="plain">Only XML and JSON have promotions. A pipeline can turn this format into either.</Notice>
    );
  }
  const paths = Object.values(promotions).map((one) => (typeof one === 'string' ? one : one.path));
  const promote = ({ name, path }: SampleValue) => {
    let free = name;
    for (let number = 2; Object.hasOwn(promotions, free); number++) free = `${name}${number}`;
    form.set(['promotions', free], path);
    for (const [prefix, uri] of Object.entries(read.namespaces ?? {})) {
      if (path.includes(`/${prefix}:`) || path.includes(`@${prefix}:`)) form.set(['namespaces', prefix], uri);
    }
  };
  return (
    <Card
      title="Promote from a sample"
      actions={
        form.saved([]) !== undefined && (
          <LatestButton application={form.document.application} messageType={form.name} onFound={setSample} />
        )
      }
    >
      <Stack gap="sm">
        <CodeEditor
          label="Sample message"
          value={sample}
          onChange={setSample}
          language={format}
          lines={6}
          maxHeight="220px"
          placeholder={`Paste ${format.toUpperCase()} here`}
        />
        {read.error ? (
          <Notice tone="warn">{read.error}</Notice>
        ) : (
          <p className="dim small">
            {read.values.length > 0
              ? 'Click a value to promote it.'
              : 'Its values appear here, and a click promotes one.'}
          </p>
        )}
        {read.values.length > 0 && (
          <ul className="values">
            {read.values.map((value) => (
              <li key={value.path}>
                <button
                  aria-label={`Promote ${value.path}`}
                  disabled={paths.includes(value.path)}
                  onClick={() => promote(value)}
                >
                  {paths.includes(value.path) ? <Check size={14} /> : <Plus size={14} />}
                  <code className="clip">{value.path}</code>
                  <code className="clip dim">{value.text.slice(0, 80)}</code>
                </button>
              </li>
            ))}
          </ul>
        )}
      </Stack>
    </Card>
  );
}
