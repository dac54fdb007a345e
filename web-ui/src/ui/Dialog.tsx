import { Button, Group, Modal, Stack } from '@mantine/core';
import { notifications } from '@mantine/notifications';
import { useMutation } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { Failure } from './Notice';

interface Props<T> {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  action: () => Promise<T>;
  onDone?: (result: T) => void;
  onClose: () => void;
  danger?: boolean;
  disabled?: boolean;
  size?: string | number;
  /** There is typed work that a stray key must not throw away. */
  keepOnEscape?: boolean;
  children: ReactNode;
}

/** Asks, acts, and closes. If the server refuses, it stays open with the reason and with what was typed. */
export function Dialog<T>({
  title,
  verb,
  action,
  onDone,
  onClose,
  danger,
  disabled,
  size,
  keepOnEscape,
  children,
}: Props<T>) {
  const act = useMutation({
    mutationFn: action,
    onSuccess: (result) => {
      onClose();
      onDone?.(result);
    },
    meta: { showsError: true },
  });
  useFocusReturn();
  return (
    <Modal opened onClose={onClose} title={title} size={size} closeOnClickOutside={false} closeOnEscape={!keepOnEscape}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!disabled && !act.isPending) act.mutate();
        }}
      >
        <Stack>
          {children}
          <Failure error={act.error} />
          <Group justify="end" gap={8} className="dialog-foot">
            <Button variant="default" onClick={onClose}>
              {/* What has begun goes on. */}
              {act.isPending ? 'Close' : 'Cancel'}
            </Button>
            <Button type="submit" color={danger ? 'red' : undefined} loading={act.isPending} disabled={disabled}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

/** Mantine gives the focus back when a modal closes, but not when it is removed. */
export function useFocusReturn() {
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus(), [opener]);
}

export const announce = (message: string) => void notifications.show({ color: 'teal', message, autoClose: 3000 });
