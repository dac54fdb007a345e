import { Modal, TextInput } from '@mantine/core';
import { useDisclosure, useHotkeys } from '@mantine/hooks';
import { Activity, Search } from 'lucide-react';
import { useState, type KeyboardEvent } from 'react';
import { useDocumentsInView } from '../api/applications';
import { KINDS } from '../artifacts/kinds';
import { namesIn, SECTIONS } from '../document/types';
import { artifactPath, useNavigation, type Target } from './navigation';
import { usePlaces, type Place } from './places';

const MOST_CHOICES = 9;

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
      <Modal opened={opened} onClose={close} title="Find or jump" size="lg">
        <Choices onDone={close} />
      </Modal>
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
  const artifacts = (useDocumentsInView().data ?? []).flatMap((document) =>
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
  const choices: (Place & Target & { note?: string })[] = [...Object.values(usePlaces()).flat(), ...artifacts]
    .filter((choice) => choice.label.toLowerCase().includes(wanted.toLowerCase()))
    .slice(0, MOST_CHOICES);
  if (wanted)
    choices.push({ to: '/tracking', search: { find: wanted }, label: `Find “${wanted}” in Tracking`, icon: Activity });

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
    </>
  );
}
