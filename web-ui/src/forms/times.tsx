import { Autocomplete, TextInput } from '@mantine/core';
import { asText } from '../document/json';
import { useForm } from './form';
import { useLabels, type FieldProps } from './Labelled';

export function TimeOfDay(props: FieldProps) {
  const form = useForm();
  const text = asText(form.get(props.path));
  return (
    <TextInput
      {...useLabels(props)}
      // A time input would show nothing of a constant, or of `8:00`.
      type={/^(([01]\d|2[0-3]):\d\d(:\d\d)?)?$/.test(text) ? 'time' : 'text'}
      wrapperProps={{ 'data-narrow': true }}
      readOnly={form.readOnly}
      value={text}
      onChange={(event) => form.set(props.path, event.target.value)}
    />
  );
}

export function TimeZone(props: FieldProps) {
  const form = useForm();
  return (
    <Autocomplete
      {...useLabels(props)}
      wrapperProps={{ 'data-narrow': true }}
      placeholder="UTC"
      limit={30}
      data={Intl.supportedValuesOf('timeZone')}
      readOnly={form.readOnly}
      value={asText(form.get(props.path))}
      onChange={(zone) => form.set(props.path, zone || undefined)}
    />
  );
}
