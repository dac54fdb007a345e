import { Group, Stack } from '@mantine/core';
import type { Api } from '../api/client';
import { toYaml } from '../document/yaml';
import { Diff } from '../ui/Diff';
import { Notice } from '../ui/Notice';

const MOST = 200;

export function Differences({ items }: { items: Api['Difference'][] }) {
  if (items.length === 0) return <Notice tone="plain">Nothing differs.</Notice>;
  const text = (value: unknown) => (typeof value === 'string' ? value : toYaml(value));
  return (
    <Stack gap="sm">
      {items.slice(0, MOST).map(({ path, before, after }, at) => {
        const [tone, verb] =
          before === null ? ['good', 'Added'] : after === null ? ['bad', 'Removed'] : ['info', 'Changed'];
        return (
          <Stack gap={6} key={at}>
            <Group gap={8}>
              <span className="pill" data-tone={tone}>
                {verb}
              </span>
              <code>{path}</code>
            </Group>
            {text(before) !== text(after) && (
              <Diff label={`Changes to ${path}`} before={text(before)} after={text(after)} />
            )}
          </Stack>
        );
      })}
      {items.length > MOST && <p className="dim">{items.length - MOST} more are not shown.</p>}
    </Stack>
  );
}
