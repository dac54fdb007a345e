import { Input, PasswordInput, Select, Switch, Textarea, TextInput } from '@mantine/core';
import { useId } from 'react';
import { useCatalogue } from '../api/applications';
import { CodeEditor } from '../code/CodeEditor';
import { tokenCompletion, typeCompletion, type SampleToken } from '../code/completion';
import type { Language } from '../code/extensions';
import { asText, type Path } from '../document/json';
import { labelOf } from '../document/labels';
import { Prose } from '../ui/Notice';
import { useForm } from './form';
import { useLabels, type FieldProps } from './Labelled';
import { Option } from './Option';
import { choicesOf, typesOf } from './schema';

const EXPRESSIONS = ['subscription', 'response_subscription', 'when', 'retry_when'];
const SHORT = [
  'host',
  'database',
  'bucket',
  'region',
  'exchange',
  'routing_key',
  'method',
  'cron',
  'container',
  'column',
  'start_date',
  'end_date',
];
const PEM = ['certificate', 'private_key', 'public_key'];
const LINES: Record<string, number> = {
  statement: 4,
  statements: 2,
  query: 4,
  after: 2,
  text: 4,
  html: 4,
  template: 4,
  content: 2,
  host_key: 2,
};

/** The height of a setting that is more than one line, or of each item of such a list. */
export function linesOf(path: Path): number | undefined {
  const key = path.findLast((key) => typeof key === 'string') ?? '';
  return PEM.includes(key) ? 4 : Object.hasOwn(LINES, key) ? LINES[key] : undefined;
}

/** An emptied setting is left out, so that its default applies. */
function useText({ path, bare }: FieldProps) {
  const form = useForm();
  const write = (value: string | number) => form.set(path, value === '' && !bare ? undefined : value);
  return { form, text: asText(form.get(path)), write };
}

export function PlainField(props: FieldProps) {
  const { form, text, write } = useText(props);
  const Box = props.path.at(-1) === 'description' ? GrowingInput : TextInput;
  return (
    <Box
      {...useLabels(props)}
      value={text}
      readOnly={form.readOnly}
      placeholder={asText(props.schema.default)}
      onChange={(event: { target: { value: string } }) => write(event.target.value)}
    />
  );
}

const GrowingInput = Textarea.withProps({ rows: 1, className: 'growing' });

/** Text that may hold tokens. A number is edited here too, since a constant can stand for it. */
export function TemplateField(props: FieldProps) {
  const { schema, path, bare } = props;
  const { form, text, write } = useText(props);
  const key = bare ? '' : String(path.at(-1));
  const isExpression = EXPRESSIONS.includes(key);
  const isNumber = ['integer', 'number'].includes(typesOf(schema)[0] ?? '');
  const { 'aria-label': label, ...labels } = useLabels(props);
  const id = useId();
  const tokens = tokenCompletion(form.document, useCatalogue(), isExpression);
  return (
    <Input.Wrapper
      {...labels}
      id={id}
      labelElement="div"
      data-narrow={isNumber || schema.name === 'Period' || SHORT.includes(key) || undefined}
    >
      <CodeEditor
        label={label}
        value={text}
        invalid={!!labels.error}
        describedBy={`${id}-${labels.error ? 'error' : 'description'}`}
        lines={bare && typeof path.at(-1) === 'string' ? undefined : linesOf(path)}
        placeholder={asText(schema.default) || (schema.name === 'Period' ? 'such as 30s or 5m' : '')}
        complete={
          key === 'message_type' ? (context) => tokens(context) ?? typeCompletion(form.document, context) : tokens
        }
        onChange={form.readOnly ? undefined : (typed) => write(isNumber ? asNumber(typed) : typed)}
      />
    </Input.Wrapper>
  );
}

/** Text that would not read the same as a number, such as `1.` on the way to `1.5`, stays text. */
export const asNumber = (text: string) =>
  Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;

export function CodeField(
  props: FieldProps & {
    language: Language;
    tokens?: boolean;
    sample?: SampleToken[];
    lines?: number;
    placeholder?: string;
  },
) {
  const { form, text, write } = useText(props);
  const { 'aria-label': label, ...labels } = useLabels(props);
  const complete = tokenCompletion(form.document, useCatalogue(), false, props.sample);
  return (
    <Input.Wrapper {...labels} labelElement="div">
      <CodeEditor
        label={label}
        value={text}
        language={props.language}
        lines={props.lines ?? 10}
        placeholder={props.placeholder}
        invalid={!!labels.error}
        complete={props.tokens ? complete : undefined}
        onChange={form.readOnly ? undefined : write}
      />
    </Input.Wrapper>
  );
}

export function SecretField(props: FieldProps) {
  const { form, text, write } = useText(props);
  const kept = form.saved(['type']) !== undefined && form.saved(['type']) === form.get(['type']);
  const input = {
    ...useLabels(props),
    description: 'Encrypted at rest, and never shown again.',
    placeholder: kept ? 'Unchanged' : undefined,
    value: text,
    readOnly: form.readOnly,
    onChange: (event: { target: { value: string } }) => write(event.target.value),
  };
  return PEM.includes(String(props.path.at(-1))) ? (
    <Textarea {...input} rows={4} spellCheck={false} autoComplete="off" />
  ) : (
    <PasswordInput {...input} autoComplete="new-password" />
  );
}

export function ChoiceField(props: FieldProps & { onChoose?: (value: string) => void; leftOut?: string }) {
  const { schema, required, bare, onChoose, leftOut = 'Default' } = props;
  const { form, text, write } = useText(props);
  const labels = useLabels(props);
  const choices = choicesOf(schema) ?? [];
  const value = text || asText(schema.default);
  const about = schema.description ?? choices.find((choice) => choice.value === value)?.description;
  const optional = !required && !bare && schema.default === undefined;
  // A constant can stand for a choice.
  const other = value && !choices.some((choice) => choice.value === value) ? [value] : [];
  return (
    <Select
      {...labels}
      wrapperProps={{ 'data-narrow': true }}
      readOnly={form.readOnly}
      placeholder="Choose"
      value={value || (optional ? '' : null)}
      description={!bare && about && <Prose text={about} />}
      maxDropdownHeight={340}
      comboboxProps={{
        shadow: 'md',
        position: 'bottom-start',
        width: choices.some((choice) => choice.description) ? 330 : 'target',
      }}
      renderOption={({ option }) => (
        <Option label={option.label} about={choices.find((choice) => choice.value === option.value)?.description} />
      )}
      data={[
        ...(optional ? [{ value: '', label: leftOut }] : []),
        ...choices.map(({ value }) => ({ value, label: labelOf(value) })),
        ...other,
      ]}
      onChange={(chosen) => (onChoose ?? write)(chosen ?? '')}
    />
  );
}

export function BooleanField(props: FieldProps) {
  const { path, schema } = props;
  const form = useForm();
  const { label, description, error, ...labels } = useLabels(props);
  const value = form.get(path) ?? schema.default ?? undefined;
  if (typeof schema.default === 'boolean' && typeof value === 'boolean') {
    const write = (on: boolean) => form.set(path, on === schema.default ? undefined : on);
    return (
      <Switch
        size="xs"
        aria-label={labels['aria-label']}
        {...{ label, description, error }}
        checked={value}
        disabled={form.readOnly}
        onChange={(event) => write(event.target.checked)}
      />
    );
  }
  // The schema does not give the default, so a switch could show the wrong position.
  const options = [
    { value: '', label: 'Default' },
    { value: 'true', label: 'Yes' },
    { value: 'false', label: 'No' },
  ];
  return (
    <Select
      {...labels}
      {...{ label, description, error }}
      wrapperProps={{ 'data-narrow': true }}
      readOnly={form.readOnly}
      value={asText(value)}
      data={typeof value === 'string' ? [...options, value] : options}
      onChange={(chosen) => form.set(path, chosen ? chosen === 'true' : undefined)}
    />
  );
}
