import { CloseButton, Group, Select, TextInput } from '@mantine/core';
import { Search as SearchIcon } from 'lucide-react';
import { useState } from 'react';
import { useDocumentsInView } from '../api/applications';
import { labelOf } from '../document/labels';
import { namesIn, type Section } from '../document/types';
import { useNavigation, useQueryParams, type Search } from '../shell/navigation';
import { STATUSES } from '../ui/Status';
import { isTerm, WINDOWS } from './filter';

export function FilterBar() {
  const search = useQueryParams();
  const { setParams, go } = useNavigation();
  const documents = useDocumentsInView().data ?? [];
  const [text, setText] = useState('');
  const narrow = (change: Search) => setParams({ ...change, next: undefined, find: undefined });
  const names = (section: Section) =>
    [...new Set(documents.flatMap((document) => namesIn(document, section)))].map((value) => ({ value, label: value }));
  const select = (key: string, label: string, options: { value: string; label: string }[], width = 150) => {
    const value = search[key];
    const other =
      value && !options.some((option) => option.value === value)
        ? [{ value, label: value === 'error,suspended' ? 'Held' : value.replace(',', ', ') }]
        : [];
    return (
      <Select
        aria-label={label}
        placeholder={label}
        w={width}
        searchable={options.length > 8}
        clearable
        clearButtonProps={{ 'aria-label': `Clear ${label}` }}
        comboboxProps={{ width: 220, position: 'bottom-start' }}
        data={[...options, ...other]}
        value={value ?? null}
        onChange={(chosen) =>
          narrow({ [key]: chosen ?? undefined, ...(key === 'window' && { from: undefined, to: undefined }) })
        }
      />
    );
  };
  const between = search.window === 'between' || search.from || search.to;
  const chips = Object.entries(search).filter(([key]) => isTerm(key) || key === 'cause' || key === 'flow_id');
  return (
    <Group gap={8}>
      <form
        role="search"
        style={{ flex: 1, minWidth: 260 }}
        onSubmit={(event) => {
          event.preventDefault();
          go({ to: '/tracking', search: { find: text.trim() } });
          setText('');
        }}
      >
        <TextInput
          aria-label="Find a message"
          placeholder="Find by a promoted value, such as 4711, or by an id"
          leftSection={<SearchIcon size={14} />}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </form>
      {select(
        'status',
        'Status',
        Object.keys(STATUSES).map((value) => ({ value, label: labelOf(value) })),
        140,
      )}
      {select('port', 'Port', names('ports'))}
      {select('message_type', 'Message Type', names('message_types'))}
      {select(
        'window',
        'Time',
        [
          ...Object.entries(WINDOWS).map(([value, { label }]) => ({ value, label })),
          { value: 'between', label: 'Between…' },
        ],
        165,
      )}
      {(between || chips.length > 0) && (
        <Group gap={8} w="100%">
          {between &&
            ['from', 'to'].map((key) => (
              <TextInput
                key={key}
                type="datetime-local"
                aria-label={labelOf(key)}
                leftSection={<span className="dim small">{labelOf(key)}</span>}
                leftSectionWidth={46}
                defaultValue={localTime(search[key])}
                onChange={({ target: { value } }) => narrow({ [key]: value && new Date(value).toJSON() })}
              />
            ))}
          {chips.map(([key, value]) => (
            <span key={key} className="pill" data-tone="info" style={{ paddingRight: 2, maxWidth: '100%' }}>
              <span className="clip">
                {key.replace(/^promoted\./, '')} = {value}
              </span>
              <CloseButton
                size="xs"
                radius="xl"
                c="inherit"
                aria-label={`Clear ${key}`}
                onClick={() => narrow({ [key]: undefined })}
              />
            </span>
          ))}
        </Group>
      )}
    </Group>
  );
}

function localTime(iso = ''): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
}
