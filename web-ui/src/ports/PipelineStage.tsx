import { Switch } from '@mantine/core';
import { useCatalogue } from '../api/applications';
import { componentSchema } from '../artifacts/components';
import { asText, isObject } from '../document/json';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { Problems, type FieldProps } from '../forms/Labelled';
import { ArtifactSelect } from '../forms/ReferenceField';
import type { Schema } from '../forms/schema';

/** The pipeline of a leg, and this port's own settings for its labelled components. */
export function PipelineStage({ path, label }: FieldProps) {
  const [form, catalogue] = [useForm(), useCatalogue()];
  const stored = form.get(path);
  const name = asText(isObject(stored) ? stored.name : stored);
  const settings = isObject(stored) && isObject(stored.settings) ? stored.settings : {};
  const labelled = form.document.pipelines?.[name]?.components?.filter((component) => component.label) ?? [];
  const override = (component: string, on: boolean) => {
    const next = Object.entries({ ...settings, [component]: on ? {} : undefined }).filter(([, value]) => value);
    form.set(path, next.length > 0 ? { name, settings: Object.fromEntries(next) } : name);
  };
  return (
    <>
      <ArtifactSelect
        aria-label={label}
        section="pipelines"
        optional
        value={name}
        onChange={(chosen) => form.set(path, chosen || undefined)}
      />
      <Problems path={path} />
      <Problems path={[...path, 'name']} />
      {labelled.map((component) => {
        const key = asText(component.label);
        const own = componentSchema(catalogue, component.use);
        // What is not overridden is the pipeline's own setting.
        const properties = Object.entries(own.properties ?? {}).map(([setting, one]): [string, Schema] => [
          setting,
          { ...one, default: component[setting] ?? one.default },
        ]);
        return (
          <div className="field-group" key={key}>
            <Switch
              size="xs"
              label={`Override the settings of ${key}`}
              checked={key in settings}
              disabled={form.readOnly}
              onChange={(event) => override(key, event.target.checked)}
            />
            <Problems path={[...path, 'settings', key]} />
            {key in settings && (
              <div className="nested">
                <Fields
                  path={[...path, 'settings', key]}
                  schema={{ properties: Object.fromEntries(properties) }}
                  except={['label']}
                />
              </div>
            )}
          </div>
        );
      })}
    </>
  );
}
