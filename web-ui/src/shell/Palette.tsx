import { Modal, TextInput } from '@mantine/core';
import { useDebouncedValue, useDisclosure, useHotkeys } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { Activity, CornerDownRight, Search } from 'lucide-react';
import { useState, type KeyboardEvent, type ReactNode } from 'react';
import { useDocumentsInView } from '../api/applications';
import { KINDS } from '../artifacts/kinds';
import { namesIn, SECTIONS, type Application } from '../document/types';
import { runsWith } from '../tracking/find';
import { isHeld, RunStatus, Time } from '../ui/Status';
import { artifactPath, useNavigation, useSelectedApplication, type Target } from './navigation';
import { usePlaces, type Place } from './places';

const MOST_CHOICES = 9;
const MOST_RUNS = 5;

/** Goes to any page, artifact or message from the keyboard. */
export function Palette() {
  const [opened, { open, close }] = useDisclosure();
  useHotkeys([['mod+K', open]], [], true);
  useHotkeys([
    ['/', open],
    ['j', () => focusRow(1)],
    ['k', () => focusRow(-1)],
  ]);
  return (
    <>
      <button className="palette-button" onClick={open}>
        <Search size={14} /> Find a message or jump to… <kbd>Ctrl K</kbd>
      </button>
      <Modal.Root opened={opened} onClose={close} size="lg" yOffset="14dvh" radius={10}>
        <Modal.Overlay backgroundOpacity={0.4} />
        <Modal.Content aria-label="Find or jump">
          <Choices onDone={close} />
        </Modal.Content>
      </Modal.Root>
    </>
  );
}

function focusRow(step: number) {
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')];
  rows[Math.max(0, rows.indexOf(document.activeElement as HTMLElement) + step)]?.focus();
}

function Choices({ onDone }: { onDone: () => void }) {
  const [text, setText] = useState('');
  const [active, setActive] = useState(0);
  const { go } = useNavigation();
  const documents = useDocumentsInView().data ?? [];
  const artifacts = documents.flatMap((document) =>
    SECTIONS.flatMap((section) =>
      namesIn(document, section).map((name) => ({
        to: artifactPath(section, document.application, name),
        label: name,
        icon: KINDS[section].icon,
        note: `${KINDS[section].singular} in ${document.application}`,
      })),
    ),
  );
  const wanted = text.trim();
  const choices: (Place & Target & { note?: ReactNode })[] = [...Object.values(usePlaces()).flat(), ...artifacts]
    .filter((choice) => choice.label.toLowerCase().includes(wanted.toLowerCase()))
    .slice(0, MOST_CHOICES);
  if (wanted)
    choices.push({ to: '/tracking', search: { find: wanted }, label: `Find “${wanted}” in Tracking`, icon: Activity });
  for (const run of useRunsWith(wanted, documents))
    choices.push({
      to: `/tracking/${run.flow_id}`,
      search: { run: run.id },
      label: `${run.message_type ?? 'Message'} at ${run.port}`,
      icon: CornerDownRight,
      note: (
        <>
          <RunStatus status={run.status} /> <Time at={run.started_at} />
        </>
      ),
    });

  const choose = (target?: Target) => {
    onDone();
    if (target) go(target);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    if (step !== undefined) setActive((active + step) % choices.length);
    else if (event.key === 'Enter') choose(choices[active]);
    else return;
    event.preventDefault();
  };
  return (
    <>
      <TextInput
        data-autofocus
        variant="unstyled"
        size="lg"
        className="palette-input"
        role="combobox"
        aria-expanded
        aria-controls="choices"
        aria-activedescendant={`choice-${active}`}
        aria-label="A page, a name or a promoted value"
        placeholder="A page, a name, or a promoted value such as an order id"
        leftSection={<Search size={15} />}
        value={text}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setText(event.target.value);
          setActive(0);
        }}
      />
      <ul id="choices" role="listbox" aria-label="Choices" className="choices">
        {choices.map((choice, at) => (
          <li
            key={at}
            id={`choice-${at}`}
            role="option"
            aria-selected={at === active}
            onClick={() => choose(choice)}
            onMouseMove={() => setActive(at)}
          >
            <choice.icon size={15} /> {choice.label} <span className="dim">{choice.note}</span>
          </li>
        ))}
      </ul>
      <p className="palette-keys dim small">
        <kbd>↑</kbd> <kbd>↓</kbd> to choose <kbd>Enter</kbd> to open <kbd>Esc</kbd> to close
      </p>
    </>
  );
}

/** The newest runs that have `text` as a value, held ones first. */
function useRunsWith(text: string, documents: Application[]) {
  const [[settled], application] = [useDebouncedValue(text, 250), useSelectedApplication()];
  const found = useQuery({
    queryKey: ['runs with', application, settled],
    queryFn: () => runsWith(settled, documents, application, MOST_RUNS),
    enabled: settled !== '',
    gcTime: 0,
  }).data;
  const runs = new Map((settled === text ? found : [])?.flatMap((one) => one.runs).map((run) => [run.id, run]));
  return [...runs.values()].sort((a, b) => Number(isHeld(b.status)) - Number(isHeld(a.status))).slice(0, MOST_RUNS);
}
