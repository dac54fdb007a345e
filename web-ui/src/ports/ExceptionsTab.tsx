import { Switch } from '@mantine/core';
import { useForm } from '../forms/form';
import { ReferenceField } from '../forms/ReferenceField';

const PATH = ['exception_message_type'];

export function ExceptionsTab() {
  const form = useForm();
  const on = (form.get(PATH) ?? null) !== null;
  return (
    <>
      <Switch
        size="xs"
        label="Publish failures as exceptions"
        checked={on}
        disabled={form.readOnly}
        description="When this is off, a failed run is held as an Error until an operator resumes or terminates it."
        onChange={(event) => form.set(PATH, event.target.checked ? '' : undefined)}
      />
      {on && (
        <ReferenceField
          path={PATH}
          label="Exception Message Type"
          section="message_types"
          required
          preset={{ format: 'binary' }}
          schema={{
            description:
              'A failed message is published again under this type, with its body untouched. Its subscribers can read `{{Error.Message}}`.',
          }}
        />
      )}
    </>
  );
}
